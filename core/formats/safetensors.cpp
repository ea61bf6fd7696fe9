#include "core/formats/safetensors.h"

#include "core/base/files.h"
#include "core/base/memory.h"
#include "core/formats/array.h"
#include "core/formats/hash.h"

#include <fcntl.h>
#include <nlohmann/json.hpp>
#include <unistd.h>

#include <algorithm>
#include <utility>

namespace thaw {

namespace {

constexpr std::uint64_t kLongestTensorHeader = 100'000'000;
constexpr const char* kMetadataKey = "__metadata__";

struct TensorEntry {
    std::string name;
    std::string type;
    Shape shape;
    std::uint64_t begin = 0;
    std::uint64_t end = 0;
};

struct TensorDirectory {
    std::vector<TensorEntry> entries; ///< In the order of their numbers in the file.
    std::map<std::string, std::string> metadata;
};

Shape sizesAt(const nlohmann::json& entry, const char* key, const Place& place) {
    const auto isSize = [](const nlohmann::json& item) {
        return item.is_number_unsigned() && item.get<Index>() >= 0;
    };
    const auto list = entry.find(key);
    if (list == entry.end() || !list->is_array() || list->size() > kMostAxes ||
        !std::all_of(list->begin(), list->end(), isSize)) {
        fail(place, "\"{}\" must be a list of at most {} sizes", key, kMostAxes);
    }
    return list->get<Shape>();
}

TensorEntry tensorEntry(const std::string& name, const nlohmann::json& entry, const Place& file) {
    const Place place = file.in(fmt::format("tensor \"{}\"", name));
    const auto type = entry.find("dtype");
    if (type == entry.end() || !type->is_string()) {
        fail(place, "\"dtype\" must name a type");
    }
    const std::size_t size = tensorType(type->get<std::string>(), place).size;
    const Shape shape = sizesAt(entry, "shape", place);
    const Shape offsets = sizesAt(entry, "data_offsets", place);
    const std::uint64_t needed = static_cast<std::uint64_t>(elementCount(shape)) * size;
    if (offsets.size() != 2 || offsets[1] < offsets[0] ||
        static_cast<std::uint64_t>(offsets[1] - offsets[0]) != needed) {
        fail(place, "its shape {} needs {} bytes, and its offsets are {}", shapeText(shape), needed,
             shapeText(offsets));
    }
    return {name, type->get<std::string>(), shape, static_cast<std::uint64_t>(offsets[0]),
            static_cast<std::uint64_t>(offsets[1])};
}

nlohmann::json readHeaderJson(ByteSource& source) {
    const Place& place = source.place();
    const std::string start = source.take(8, "its header");
    if (start.starts_with("PK\x03\x04")) {
        fail(place, "expected safetensors, found a ZIP archive such as torch.save writes; save the "
                    "weights with safetensors.torch.save_file");
    }
    const std::uint64_t length = littleEndian(start);
    if (length > kLongestTensorHeader) {
        fail(place, "is damaged or not safetensors: its header would pass the limit of 100 MB");
    }
    const std::string text = source.take(length, "its header");
    constexpr double kTreeBytesPerLetter = 80;
    const auto nodes = std::ranges::count_if(
        text, [](char letter) { return letter == '[' || letter == '{' || letter == ','; });
    requireMemory(static_cast<double>(nodes) * kTreeBytesPerLetter, place, "its header");
    nlohmann::json header = nlohmann::json::parse(text, nullptr, false);
    if (!header.is_object()) {
        fail(place, "is damaged or not safetensors: its header is not a JSON object");
    }
    return header;
}

/// The tensors must fill the rest of the file without gap or overlap.
void checkTiling(const std::vector<TensorEntry>& entries, const ByteSource& source) {
    std::uint64_t end = 0;
    for (const TensorEntry& entry : entries) {
        if (entry.begin != end) {
            fail(source.place(), "is damaged: tensor \"{}\" starts at byte {}, expected {}",
                 entry.name, entry.begin, end);
        }
        end = entry.end;
    }
    if (const std::uint64_t left = source.left().value_or(end); left != end) {
        fail(source.place(), "is {}: its tensors need {} bytes, found {}",
             left < end ? "cut off" : "damaged", end, left);
    }
}

TensorDirectory readDirectory(ByteSource& source) {
    TensorDirectory directory;
    const nlohmann::json header = readHeaderJson(source);
    for (const auto& [name, entry] : header.items()) {
        if (name != kMetadataKey) {
            directory.entries.push_back(tensorEntry(name, entry, source.place()));
            continue;
        }
        for (const auto& [key, text] : entry.items()) {
            if (!entry.is_object() || !text.is_string()) {
                fail(source.place(), "is damaged: its metadata must be a table of strings");
            }
            directory.metadata[key] = text.get<std::string>();
        }
    }
    std::ranges::sort(directory.entries, {},
                      [](const TensorEntry& entry) { return std::pair(entry.begin, entry.end); });
    checkTiling(directory.entries, source);
    return directory;
}

/// Stays the same file, whatever takes its name. Threads and forked processes may share it.
class SeekableFile : public ByteSource {
public:
    SeekableFile(const std::filesystem::path& file, int descriptor, std::uint64_t size)
        : ByteSource({file.string()}, size), m_descriptor(descriptor) {}
    ~SeekableFile() override { close(m_descriptor); }
    SeekableFile(const SeekableFile&) = delete;
    SeekableFile& operator=(const SeekableFile&) = delete;

    void readAt(std::uint64_t offset, std::span<char> out) const {
        while (!out.empty()) {
            const std::size_t count = readSome(offset, out);
            if (count == 0) {
                fail(place(), "is cut off");
            }
            offset += count;
            out = out.subspan(count);
        }
    }

protected:
    std::size_t fetch(char* out, std::size_t count) override {
        count = readSome(m_offset, {out, count});
        m_offset += count;
        return count;
    }

private:
    std::size_t readSome(std::uint64_t offset, std::span<char> out) const {
        const ssize_t count = TEMP_FAILURE_RETRY(
            pread(m_descriptor, out.data(), out.size(), static_cast<off_t>(offset)));
        if (count < 0) {
            failToRead(place(), errno);
        }
        return static_cast<std::size_t>(count);
    }

    int m_descriptor;
    std::uint64_t m_offset = 0;
};

} // namespace

StreamedFile openSafetensors(const std::filesystem::path& file) {
    requireReadable(file);
    const int descriptor = open(file.c_str(), O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) {
        failToRead({file.string()}, errno);
    }
    const auto size = static_cast<std::uint64_t>(lseek(descriptor, 0, SEEK_END));
    const auto source = std::make_shared<SeekableFile>(file, descriptor, size);
    TensorDirectory directory = readDirectory(*source);
    const std::uint64_t start = size - source->left().value_or(0);
    StreamedFile contents{.metadata = std::move(directory.metadata)};
    for (const TensorEntry& entry : directory.entries) {
        contents.tensors[entry.name] = {
            entry.shape,
            [source, offset = start + entry.begin](std::uint64_t first, std::span<char> out) {
                source->readAt(offset + first, out);
            },
            entry.type};
    }
    return contents;
}

std::string checksumOf(const StreamedFile& contents, std::string_view leftOut) {
    Hasher hasher;
    for (const auto& [key, text] : contents.metadata) {
        if (key != leftOut) {
            hasher.addText(key);
            hasher.addText(text);
        }
    }
    for (const auto& [name, tensor] : contents.tensors) {
        hasher.addText(name);
        hasher.addText(shapeText(tensor.shape) + (tensor.type == "F32" ? "" : tensor.type));
        tensor.forEachPiece([&](std::string_view bytes) { hasher.add(bytes); });
    }
    return hasher.digest();
}

void streamSafetensors(const std::filesystem::path& file, const StreamedFile& contents,
                       const Progress& progress, Readers readers) {
    nlohmann::json header = nlohmann::json::object();
    if (!contents.metadata.empty()) {
        header[kMetadataKey] = contents.metadata;
    }
    // Wider types come first, so that a loader that maps the file finds each tensor aligned.
    std::vector<const TensorStreams::value_type*> order;
    for (const auto& entry : contents.tensors) {
        order.push_back(&entry);
    }
    std::ranges::stable_sort(order, std::greater(),
                             [](const auto* entry) { return tensorType(entry->second.type).size; });
    std::uint64_t end = 0;
    for (const auto* entry : order) {
        const TensorStream& tensor = entry->second;
        const std::uint64_t begin = std::exchange(end, end + tensor.bytes());
        header[entry->first] = {
            {"dtype", tensor.type}, {"shape", tensor.shape}, {"data_offsets", {begin, end}}};
    }
    std::string text;
    try {
        text = header.dump();
    } catch (const nlohmann::json::type_error&) {
        fail({file.string()}, "cannot be written: a name or path in it is not valid UTF-8");
    }
    text.append((8 - text.size() % 8) % 8, ' ');
    if (text.size() > kLongestTensorHeader) {
        fail({file.string()}, "cannot be written: its header would pass the limit of 100 MB");
    }
    AtomicFile target(file, readers);
    target.write(littleEndianBytes(text.size(), 8) + text);
    double written = 0;
    for (const auto* entry : order) {
        entry->second.forEachPiece([&](std::string_view piece) {
            target.write(piece);
            written += static_cast<double>(piece.size());
            progress.report({}, written / static_cast<double>(end));
        });
    }
    target.commit();
}

} // namespace thaw
