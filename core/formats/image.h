#pragma once

#include "core/base/shape.h"

#include <cstdint>
#include <filesystem>
#include <vector>

namespace thaw {

/// Pixels in rows, with the channels of each together: grey, or red, green and blue.
struct Image {
    Index height = 0;
    Index width = 0;
    Index channels = 0;
    std::vector<std::uint8_t> pixels;
};

/// A PNG or JPEG file, turned upright as its EXIF data says. Transparent parts lie on white.
Image readImage(const std::filesystem::path& file);

/// Whether the file is stored in colour. It decodes only the header.
bool isColourImage(const std::filesystem::path& file);

/// Writes the image stretched to `shape` (channels, height, width), channels first. The filter is
/// bilinear, and widens when it shrinks so that fine patterns do not alias.
void resizeImage(const Image& image, const Shape& shape, std::uint8_t* out);

} // namespace thaw
