#pragma once

#include "core/base/error.h"
#include "core/formats/image.h"

#include <array>
#include <string>
#include <string_view>

namespace thaw {

/// An image as its file stores it, not yet upright. A second or fourth channel is its opacity.
struct StoredImage {
    using Colour = std::array<std::uint8_t, 4>; ///< Red, green, blue and opacity.

    Image image;
    std::vector<Colour> palette; ///< If it has one, `pixels` are places in it.
    /// The format has no other way to store grey, so a palette of all greys in order is none.
    bool greyNeedsPalette = false;
    std::string exif;    ///< Starts with "Exif" and two zeros. Empty if there is none.
    int orientation = 1; ///< As EXIF counts it, for a format that states it by itself.
};

/// With `Header`, a decoder may stop once it knows the channels and the palette.
enum class ImagePart { Header, Pixels };

StoredImage decodePng(std::string_view bytes, ImagePart part, const Place& place);
StoredImage decodeJpeg(std::string_view bytes, ImagePart part, const Place& place);
StoredImage decodeBmp(std::string_view bytes, const Place& place);
StoredImage decodeGif(std::string_view bytes, const Place& place);
StoredImage decodeTiff(const std::filesystem::path& file);
StoredImage decodeWebp(std::string_view bytes, const Place& place);

/// Makes room for the pixels, or throws if there are none or absurdly many.
void allocatePixels(Image& image, const Place& place, bool deep = false);

constexpr std::string_view kExifMark("Exif\0\0", 6);

} // namespace thaw
