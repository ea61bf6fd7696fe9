#include "core/formats/array_file.h"

#include "core/formats/file_names.h"
#include "core/formats/idx.h"
#include "core/formats/npy.h"

namespace thaw {

namespace {

constexpr std::string_view kLfsPointer = "version https://git-lfs";

} // namespace

bool isArrayFile(const std::filesystem::path& file) {
    const std::unique_ptr<ByteSource> source = openBytes(file);
    const std::string_view start = source->peek(24);
    const bool text = start.find(',') != std::string_view::npos;
    return isIdxStart(start) || start.starts_with(kNpyMark) || start.starts_with(kLfsPointer) ||
           (!text && (endingOf(file) == ".npy" || endingOf(file) == ".npz"));
}

ArrayHeader readArrayHeader(ByteSource& source) {
    const std::string_view start = source.peek(24);
    if (start.empty()) {
        fail(source.place(), "is empty");
    }
    if (isIdxStart(start)) {
        return readIdxHeader(source);
    }
    if (start.starts_with(kLfsPointer)) {
        fail(source.place(), "is only a Git LFS pointer; fetch the data with \"git lfs pull\"");
    }
    if (!kNpyMark.starts_with(start.substr(0, kNpyMark.size()))) {
        fail(source.place(), "expected a .npy, .npz or IDX array, found another kind of file");
    }
    return readNpyHeader(source);
}

Array readArray(ByteSource& source, const Progress& progress) {
    Array array = readElements(source, readArrayHeader(source), progress);
    requireEnd(source);
    return array;
}

Array readArray(const std::filesystem::path& file, const Progress& progress) {
    return readArray(*openBytes(file), progress);
}

} // namespace thaw
