#pragma once

#include "core/base/error.h"
#include "core/formats/image.h"

#include <string>
#include <string_view>

namespace thaw {

/// An image as its file stores it, not yet upright.
struct StoredImage {
    Image image;
    std::string exif; ///< Starts with "Exif" and two zeros. Empty if there is none.
};

enum class ImagePart { Header, Pixels };

StoredImage decodePng(std::string_view bytes, ImagePart part, const Place& place);
StoredImage decodeJpeg(std::string_view bytes, ImagePart part, const Place& place);

/// Makes room for the pixels, or throws if there are absurdly many.
void allocatePixels(Image& image, const Place& place);

constexpr std::string_view kExifMark("Exif\0\0", 6);

} // namespace thaw
