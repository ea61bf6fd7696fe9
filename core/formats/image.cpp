#include "core/formats/image.h"

#include "core/base/files.h"
#include "core/base/memory.h"
#include "core/formats/image_codecs.h"

#include <libexif/exif-data.h>

#include <algorithm>
#include <memory>

namespace thaw {

namespace {

constexpr std::size_t kLargestImageFile = std::size_t{1} << 30;
constexpr Index kMostPixels = 400'000'000;

StoredImage decodeImage(const std::filesystem::path& file, ImagePart part) {
    const Place place{file.string()};
    const std::string bytes = readFile(file, kLargestImageFile);
    // Downloaded images often have the other format's ending.
    if (bytes.starts_with("\x89PNG")) {
        return decodePng(bytes, part, place);
    }
    if (bytes.starts_with("\xFF\xD8")) {
        return decodeJpeg(bytes, part, place);
    }
    fail(place, "expected a PNG or JPEG image, found {}",
         bytes.empty() ? "an empty file" : "another kind of file");
}

/// From 1, which is upright, to 8.
int exifOrientation(const std::string& exif) {
    if (exif.empty()) {
        return 1;
    }
    const std::unique_ptr<ExifData, void (*)(ExifData*)> data(
        exif_data_new_from_data(reinterpret_cast<const unsigned char*>(exif.data()),
                                static_cast<unsigned>(exif.size())),
        exif_data_unref);
    const ExifEntry* entry =
        data ? exif_content_get_entry(data->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION) : nullptr;
    if (entry == nullptr || entry->format != EXIF_FORMAT_SHORT || entry->size < 2) {
        return 1;
    }
    const int orientation = exif_get_short(entry->data, exif_data_get_byte_order(data.get()));
    return orientation >= 1 && orientation <= 8 ? orientation : 1;
}

Image turnedUpright(const Image& stored, int orientation) {
    const bool transposed = orientation >= 5;
    const bool fromRight = orientation == 2 || orientation == 3 || orientation >= 7;
    const bool fromBottom =
        orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
    Image image = stored;
    if (transposed) {
        std::swap(image.height, image.width);
    }
    std::uint8_t* out = image.pixels.data();
    for (Index y = 0; y < image.height; ++y) {
        for (Index x = 0; x < image.width; ++x) {
            Index row = transposed ? x : y;
            Index column = transposed ? y : x;
            row = fromBottom ? stored.height - 1 - row : row;
            column = fromRight ? stored.width - 1 - column : column;
            out =
                std::copy_n(stored.pixels.data() + (row * stored.width + column) * stored.channels,
                            stored.channels, out);
        }
    }
    return image;
}

} // namespace

void allocatePixels(Image& image, const Place& place) {
    if (image.height * image.width > kMostPixels) {
        fail(place, "has {} by {} pixels, and the limit is 400 million", image.width, image.height);
    }
    const Index bytes = image.height * image.width * image.channels;
    // Decoding and turning it take as much again.
    requireMemory(2 * static_cast<double>(bytes), place, "decoding it");
    image.pixels.resize(static_cast<std::size_t>(bytes));
}

Image readImage(const std::filesystem::path& file) {
    StoredImage stored = decodeImage(file, ImagePart::Pixels);
    const int orientation = exifOrientation(stored.exif);
    return orientation == 1 ? std::move(stored.image) : turnedUpright(stored.image, orientation);
}

bool isColourImage(const std::filesystem::path& file) {
    return decodeImage(file, ImagePart::Header).image.channels == 3;
}

} // namespace thaw
