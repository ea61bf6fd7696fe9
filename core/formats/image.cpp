#include "core/formats/image.h"

#include "core/base/files.h"
#include "core/base/memory.h"
#include "core/formats/image_codecs.h"

#include <libexif/exif-data.h>

#include <algorithm>
#include <memory>
#include <utility>

namespace thaw {

namespace {

constexpr std::size_t kLargestImageFile = std::size_t{1} << 30;
constexpr Index kMostPixels = 400'000'000;

StoredImage decodeImage(const std::filesystem::path& file, ImagePart part) {
    const Place place{file.string()};
    const std::string bytes = readFile(file, kLargestImageFile);
    // Downloaded images often have another format's ending.
    if (bytes.starts_with("\x89PNG")) {
        return decodePng(bytes, part, place);
    }
    if (bytes.starts_with("\xFF\xD8")) {
        return decodeJpeg(bytes, part, place);
    }
    if (bytes.starts_with("BM")) {
        return decodeBmp(bytes, place);
    }
    if (bytes.starts_with("GIF8")) {
        return decodeGif(bytes, place);
    }
    if (bytes.starts_with("II") || bytes.starts_with("MM")) {
        return decodeTiff(file);
    }
    if (bytes.starts_with("RIFF") && bytes.find("WEBP") == 8) {
        return decodeWebp(bytes, place);
    }
    fail(place, "expected a PNG, JPEG, BMP, GIF, TIFF or WebP image, found {}",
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

/// `channels` numbers a pixel.
template <typename Number>
void turnUpright(std::vector<Number>& numbers, const Image& stored, Index channels,
                 int orientation) {
    const bool transposed = orientation >= 5;
    const bool fromRight = orientation == 2 || orientation == 3 || orientation >= 7;
    const bool fromBottom =
        orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
    const Index width = transposed ? stored.height : stored.width;
    std::vector<Number> turned(numbers.size());
    for (Index i = 0; i * channels < std::ssize(turned); ++i) {
        Index row = transposed ? i % width : i / width;
        Index column = transposed ? i / width : i % width;
        row = fromBottom ? stored.height - 1 - row : row;
        column = fromRight ? stored.width - 1 - column : column;
        std::copy_n(numbers.data() + (row * stored.width + column) * channels, channels,
                    turned.data() + i * channels);
    }
    numbers = std::move(turned);
}

bool hasColour(const StoredImage& stored) {
    return stored.image.channels > 2 ||
           std::ranges::any_of(stored.palette, [](const StoredImage::Colour& colour) {
               return colour[0] != colour[1] || colour[0] != colour[2];
           });
}

void lookUpPalette(StoredImage& stored) {
    Image& image = stored.image;
    bool ramp = stored.greyNeedsPalette && stored.palette.size() == 256 && !hasColour(stored);
    for (std::size_t i = 0; i < stored.palette.size(); ++i) {
        ramp = ramp && stored.palette[i][0] == i;
    }
    stored.palette.resize(256, {0, 0, 0, 255});
    image.indices = std::exchange(image.pixels, {});
    image.channels = 4;
    image.pixels.reserve(4 * image.indices.size());
    for (const std::uint8_t index : image.indices) {
        image.pixels.insert(image.pixels.end(), stored.palette[index].begin(),
                            stored.palette[index].end());
    }
    image.indices.resize(ramp ? 0 : image.indices.size());
}

/// Keeps the first channels of each pixel, laid on white by the last.
template <typename Number>
void layOnWhite(std::vector<Number>& numbers, std::size_t stored, std::size_t kept) {
    const std::size_t count = numbers.size() / stored;
    for (std::size_t i = 0; i < count; ++i) {
        const auto alpha = +numbers[i * stored + stored - 1];
        for (std::size_t channel = 0; channel < kept; ++channel) {
            const auto blend = numbers[i * stored + channel] * alpha + 255 * (255 - alpha);
            numbers[i * kept + channel] =
                static_cast<Number>((blend + (std::is_integral_v<Number> ? 127 : 0)) / 255);
        }
    }
    numbers.resize(count * kept);
}

} // namespace

void allocatePixels(Image& image, const Place& place, bool deep) {
    const Index pixels = elementCount({image.height, image.width});
    if (pixels < 1 || pixels > kMostPixels) {
        fail(place, "has {} by {} pixels, and must have from 1 to 400 million", image.width,
             image.height);
    }
    const auto count = static_cast<std::size_t>(pixels * image.channels);
    // A palette's colours take four bytes a pixel, and turning it as much again.
    requireMemory(8 * static_cast<double>(deep ? count : pixels), place, "decoding it");
    deep ? image.deep.resize(count) : image.pixels.resize(count);
}

Image readImage(const std::filesystem::path& file) {
    StoredImage stored = decodeImage(file, ImagePart::Pixels);
    Image& image = stored.image;
    const Index kept = hasColour(stored) ? 3 : 1;
    if (!stored.palette.empty()) {
        lookUpPalette(stored);
    }
    if (const Index channels = std::exchange(image.channels, kept); channels != kept) {
        layOnWhite(image.pixels, static_cast<std::size_t>(channels),
                   static_cast<std::size_t>(kept));
        layOnWhite(image.deep, static_cast<std::size_t>(channels), static_cast<std::size_t>(kept));
    }
    if (const int turn = std::max(stored.orientation, exifOrientation(stored.exif)); turn > 1) {
        turnUpright(image.pixels, image, kept, turn);
        turnUpright(image.deep, image, kept, turn);
        turnUpright(image.indices, image, 1, turn);
        if (turn >= 5) {
            std::swap(image.height, image.width);
        }
    }
    return std::move(image);
}

bool isColourImage(const std::filesystem::path& file) {
    return hasColour(decodeImage(file, ImagePart::Header));
}

} // namespace thaw
