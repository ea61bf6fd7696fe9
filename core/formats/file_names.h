#pragma once

#include <filesystem>
#include <string>

// What the ending of a file's name says that it holds, in any letter case.

namespace thaw {

/// In lower case, such as ".png".
std::string endingOf(const std::filesystem::path& file);

/// PNG, JPEG, BMP, GIF, TIFF or WebP.
bool isImageName(const std::filesystem::path& file);

/// WAV, FLAC, Ogg, Opus, MP3, AIFF and the like.
bool isSoundName(const std::filesystem::path& file);

} // namespace thaw
