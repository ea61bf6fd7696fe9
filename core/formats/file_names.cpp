#include "core/formats/file_names.h"

#include <algorithm>

namespace thaw {

namespace {

bool endsInAny(const std::filesystem::path& file, std::initializer_list<std::string_view> endings) {
    return std::ranges::find(endings, endingOf(file)) != endings.end();
}

} // namespace

std::string endingOf(const std::filesystem::path& file) {
    std::string ending = file.extension().string();
    for (char& letter : ending) {
        letter = letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
    }
    return ending;
}

bool isImageName(const std::filesystem::path& file) {
    return endsInAny(file, {".png", ".jpg", ".jpeg", ".jpe", ".jfif", ".bmp", ".dib", ".gif",
                            ".tif", ".tiff", ".webp"});
}

bool isSoundName(const std::filesystem::path& file) {
    return endsInAny(file, {".wav", ".wave", ".flac", ".ogg", ".oga", ".opus", ".mp3", ".aif",
                            ".aiff", ".aifc", ".au", ".caf", ".w64", ".rf64", ".sph"});
}

} // namespace thaw
