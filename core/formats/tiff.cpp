#include "core/base/memory.h"
#include "core/formats/element_type.h"
#include "core/formats/image_codecs.h"

#include <tiffio.h>

#include <algorithm>
#include <cmath>
#include <memory>
#include <utility>

namespace thaw {

namespace {

class TiffDecoder {
public:
    explicit TiffDecoder(const std::filesystem::path& file) : m_place{file.string()} {
        const std::unique_ptr<TIFFOpenOptions, void (*)(TIFFOpenOptions*)> options(
            TIFFOpenOptionsAlloc(), TIFFOpenOptionsFree);
        TIFFOpenOptionsSetErrorHandlerExtR(options.get(), keepMessage, m_problem.data());
        TIFFOpenOptionsSetWarningHandlerExtR(options.get(), keepMessage, nullptr);
        m_tiff.reset(TIFFOpenExt(file.c_str(), "rm", options.get()));
        require(m_tiff != nullptr);
    }

    StoredImage decode() {
        m_stored.image = {tag<std::uint32_t>(TIFFTAG_IMAGELENGTH),
                          tag<std::uint32_t>(TIFFTAG_IMAGEWIDTH)};
        m_stored.orientation = std::clamp<int>(tag(TIFFTAG_ORIENTATION), 1, 8);
        m_stored.image.lossy = tag(TIFFTAG_COMPRESSION) == COMPRESSION_JPEG;
        m_bits = tag(TIFFTAG_BITSPERSAMPLE);
        const int model = tag(TIFFTAG_PHOTOMETRIC);
        // libtiff converts only inks of 8 bits, and drops their opacity.
        const bool inks = model == PHOTOMETRIC_SEPARATED && tag(TIFFTAG_INKSET) == INKSET_CMYK &&
                          (m_bits != 8 || hasOpacity());
        if (model <= PHOTOMETRIC_PALETTE || inks) {
            readSamples(model);
        } else {
            readConverted();
        }
        // A smaller copy, as for a preview, is no further page.
        m_stored.image.several =
            TIFFReadDirectory(m_tiff.get()) != 0 &&
            (tag<std::uint32_t>(TIFFTAG_SUBFILETYPE) & FILETYPE_REDUCEDIMAGE) == 0;
        return std::move(m_stored);
    }

private:
    static constexpr std::size_t kMessageSize = 200;

    [[gnu::format(printf, 4, 0)]] static int keepMessage(TIFF* /*tiff*/, void* kept,
                                                         const char* /*module*/, const char* format,
                                                         va_list arguments) {
        if (kept != nullptr) {
            std::vsnprintf(static_cast<char*>(kept), kMessageSize, format, arguments);
        }
        return 1;
    }

    void require(bool fine) const {
        if (!fine) {
            fail(m_place, "is a damaged or unusual TIFF image: {}", m_problem.data());
        }
    }

    template <typename Number = std::uint16_t>
    Number tag(std::uint32_t number) const {
        Number value = 0;
        TIFFGetFieldDefaulted(m_tiff.get(), number, &value);
        return value;
    }

    /// Inks and other models of colour, which libtiff turns into 8 bits of red, green and blue.
    void readConverted() {
        Image& image = m_stored.image;
        image.channels = 4;
        allocatePixels(image, m_place);
        std::vector<std::uint32_t> raster(image.pixels.size() / 4);
        require(TIFFReadRGBAImageOriented(m_tiff.get(), static_cast<std::uint32_t>(image.width),
                                          static_cast<std::uint32_t>(image.height), raster.data(),
                                          m_stored.orientation, 1) != 0);
        std::copy_n(reinterpret_cast<const std::uint8_t*>(raster.data()), image.pixels.size(),
                    image.pixels.data());
    }

    void readPalette() {
        std::array<std::uint16_t*, 3> map{};
        require(m_bits <= 8 &&
                TIFFGetField(m_tiff.get(), TIFFTAG_COLORMAP, map.data(), &map[1], &map[2]) != 0);
        for (int i = 0; i < 1 << m_bits; ++i) {
            m_stored.palette.push_back({static_cast<std::uint8_t>(map[0][i] >> 8),
                                        static_cast<std::uint8_t>(map[1][i] >> 8),
                                        static_cast<std::uint8_t>(map[2][i] >> 8), 255});
        }
    }

    /// What the one sample beside the colours is.
    int extraSample() const {
        std::uint16_t extras = 0;
        std::uint16_t* kinds = nullptr;
        TIFFGetFieldDefaulted(m_tiff.get(), TIFFTAG_EXTRASAMPLES, &extras, &kinds);
        return extras == 1 ? kinds[0] : EXTRASAMPLE_UNSPECIFIED;
    }

    bool hasOpacity() const { return extraSample() != EXTRASAMPLE_UNSPECIFIED; }

    void settleChannels(int model) {
        const Index colours = model == PHOTOMETRIC_SEPARATED ? 4 : model == PHOTOMETRIC_RGB ? 3 : 1;
        const bool alpha = hasOpacity();
        m_stored.image.channels = tag(TIFFTAG_SAMPLESPERPIXEL);
        if (m_stored.image.channels != colours + (alpha && model != PHOTOMETRIC_PALETTE ? 1 : 0)) {
            fail(m_place,
                 "has {} channels that are not just grey or colour; save such images as a "
                 ".npy array",
                 m_stored.image.channels);
        }
        m_premultiplied = extraSample() == EXTRASAMPLE_ASSOCALPHA;
        m_format = tag(TIFFTAG_SAMPLEFORMAT);
        const bool wide = m_bits == 16 || m_bits == 32 || m_bits == 64;
        if (m_format > SAMPLEFORMAT_IEEEFP || m_bits < 1 ||
            (!wide && (m_bits > 16 || m_format == SAMPLEFORMAT_IEEEFP))) {
            fail(m_place, "has a kind of {}-bit pixels that cannot be read", m_bits);
        }
    }

    /// From 0 to 255, or a place in the palette.
    float level(const char* row, Index at) const {
        float number = 0;
        if (m_bits % 8 == 0) {
            const auto kind = m_format == SAMPLEFORMAT_IEEEFP ? ElementType::Kind::Float
                              : m_format == SAMPLEFORMAT_INT  ? ElementType::Kind::Signed
                                                              : ElementType::Kind::Unsigned;
            convertToFloats({kind, static_cast<std::size_t>(m_bits / 8)}, row + at * m_bits / 8, 1,
                            &number);
        }
        for (Index bit = at * m_bits; m_bits % 8 != 0 && bit < (at + 1) * m_bits; ++bit) {
            number = 2 * number + static_cast<float>(row[bit / 8] >> (7 - bit % 8) & 1);
        }
        if (!std::isfinite(number)) {
            fail(m_place, "has a pixel that is not a finite number");
        }
        const double full =
            m_format == SAMPLEFORMAT_IEEEFP
                ? 1
                : std::ldexp(1, m_bits - (m_format == SAMPLEFORMAT_INT ? 1 : 0)) - 1;
        return m_stored.palette.empty() ? static_cast<float>(number * 255.0 / full) : number;
    }

    /// A strip is read as a tile that is as wide as the image.
    void readSamples(int model) {
        Image& image = m_stored.image;
        settleChannels(model);
        if (model == PHOTOMETRIC_PALETTE) {
            readPalette();
        }
        allocatePixels(image, m_place, true);
        TIFF* tiff = m_tiff.get();
        const bool tiled = TIFFIsTiled(tiff) != 0;
        const Index width = tiled ? tag<std::uint32_t>(TIFFTAG_TILEWIDTH) : image.width;
        const Index height = tag<std::uint32_t>(tiled ? TIFFTAG_TILELENGTH : TIFFTAG_ROWSPERSTRIP);
        const Index together =
            tag(TIFFTAG_PLANARCONFIG) == PLANARCONFIG_CONTIG ? image.channels : 1;
        const Index rowSize = piecesOf(width * together * m_bits, 8);
        const tmsize_t size = tiled ? TIFFTileSize(tiff) : TIFFStripSize(tiff);
        require(width > 0 && height > 0 && size > 0);
        requireMemory(static_cast<double>(size), m_place, "decoding it");
        std::vector<char> block(static_cast<std::size_t>(size));
        std::uint32_t number = 0;
        for (Index plane = 0; plane < image.channels; plane += together) {
            for (Index top = 0; top < image.height; top += height) {
                for (Index left = 0; left < image.width; left += width) {
                    const Index rows = std::min(height, image.height - top);
                    const Index count = std::min(width, image.width - left) * together;
                    require((tiled ? TIFFReadEncodedTile : TIFFReadEncodedStrip)(
                                tiff, number++, block.data(), size) >= rows * rowSize);
                    for (Index y = 0; y < rows; ++y) {
                        float* out = image.deep.data() +
                                     ((top + y) * image.width + left) * image.channels + plane;
                        for (Index i = 0; i < count; ++i) {
                            out[i * (image.channels / together)] =
                                level(block.data() + y * rowSize, i);
                        }
                    }
                }
            }
        }
        finishSamples(model);
    }

    void finishSamples(int model) {
        Image& image = m_stored.image;
        for (auto pixel = image.deep.begin(); pixel != image.deep.end(); pixel += image.channels) {
            const float opacity = pixel[image.channels - 1] / 255;
            for (Index i = 0; m_premultiplied && opacity > 0 && i + 1 < image.channels; ++i) {
                pixel[i] = std::min(pixel[i] / opacity, 255.0F);
            }
            *pixel = model == PHOTOMETRIC_MINISWHITE ? 255 - *pixel : *pixel;
        }
        if (model == PHOTOMETRIC_SEPARATED) {
            auto out = image.deep.begin();
            for (auto ink = out; ink != image.deep.end(); ink += image.channels) {
                out = std::transform(ink, ink + 3, out, [white = 1 - ink[3] / 255](float part) {
                    return (255 - part) * white;
                });
                out = std::copy(ink + 4, ink + image.channels, out);
            }
            image.deep.erase(out, image.deep.end());
            --image.channels;
        }
        if (m_bits <= 8 && m_format != SAMPLEFORMAT_INT) {
            for (const float value : std::exchange(image.deep, {})) {
                image.pixels.push_back(static_cast<std::uint8_t>(std::lrint(value)));
            }
        }
    }

    Place m_place;
    std::array<char, kMessageSize> m_problem{};
    std::unique_ptr<TIFF, void (*)(TIFF*)> m_tiff{nullptr, TIFFClose};
    int m_bits = 0;
    int m_format = 0;
    bool m_premultiplied = false;
    StoredImage m_stored;
};

} // namespace

StoredImage decodeTiff(const std::filesystem::path& file) {
    return TiffDecoder(file).decode();
}

} // namespace thaw
