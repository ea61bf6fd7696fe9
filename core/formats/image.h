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
    /// In place of `pixels`, if the file has more than 8 bits a channel. Full scale is 255 still.
    std::vector<float> deep;
    std::vector<std::uint8_t> indices; ///< Of each pixel in the file's palette, if it has one.
    bool lossy = false;                ///< Whether its format blurs edges.
    bool several = false;              ///< Whether the file has further pages or frames.
};

/// A PNG, JPEG, BMP, GIF, TIFF or WebP file, turned upright as its EXIF data says. Transparent
/// parts lie on white.
Image readImage(const std::filesystem::path& file);

/// Writes 8 bits a channel, atomically. With `indices` it has a palette of their colours.
void writePng(const std::filesystem::path& file, const Image& image);

/// Whether the file is stored in colour.
bool isColourImage(const std::filesystem::path& file);

/// Writes the image stretched to `shape` (channels, height, width), channels first. The filter is
/// bilinear, and widens when it shrinks so that fine patterns do not alias. An image of 8 bits
/// gives whole numbers.
void resizeImage(const Image& image, const Shape& shape, std::uint8_t* out);
void resizeImage(const Image& image, const Shape& shape, float* out);

} // namespace thaw
