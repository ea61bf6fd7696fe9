#include "core/formats/image_codecs.h"

#include <png.h>

#include <algorithm>
#include <utility>

namespace thaw {

namespace {

/// libpng reports damage by a long jump, so all that needs destroying lives here, outside the
/// frames that it leaves.
class PngDecoder {
public:
    explicit PngDecoder(std::string_view bytes)
        : m_rest(bytes), m_png(png_create_read_struct(PNG_LIBPNG_VER_STRING, this, onError,
                                                      [](png_structp, png_const_charp) {})),
          m_info(png_create_info_struct(m_png)) {
        if (m_info == nullptr) {
            throw std::bad_alloc();
        }
    }
    ~PngDecoder() { png_destroy_read_struct(&m_png, &m_info, nullptr); }
    PngDecoder(const PngDecoder&) = delete;
    PngDecoder& operator=(const PngDecoder&) = delete;

    StoredImage decode(ImagePart part, const Place& place) {
        if (setjmp(png_jmpbuf(m_png)) != 0) {
            fail(place, "is a damaged PNG image: {}", m_problem);
        }
        readHeader();
        if (part == ImagePart::Pixels) {
            readPixels(place);
        }
        return std::move(m_stored);
    }

private:
    static void onError(png_structp png, png_const_charp message) {
        static_cast<PngDecoder*>(png_get_error_ptr(png))->m_problem = message;
        png_longjmp(png, 1);
    }

    static void onRead(png_structp png, png_bytep out, std::size_t count) {
        std::string_view& rest = static_cast<PngDecoder*>(png_get_io_ptr(png))->m_rest;
        if (rest.size() < count) {
            png_error(png, "it is cut off");
        }
        rest.remove_prefix(rest.copy(reinterpret_cast<char*>(out), count));
    }

    bool paletteIsGrey() const {
        png_colorp colours = nullptr;
        int count = 0;
        return png_get_color_type(m_png, m_info) == PNG_COLOR_TYPE_PALETTE &&
               png_get_PLTE(m_png, m_info, &colours, &count) != 0 &&
               std::all_of(colours, colours + count, [](const png_color& colour) {
                   return colour.red == colour.green && colour.red == colour.blue;
               });
    }

    void readHeader() {
        png_set_read_fn(m_png, this, onRead);
        png_read_info(m_png, m_info);
        const bool colour = (png_get_color_type(m_png, m_info) & PNG_COLOR_MASK_COLOR) != 0;
        m_stored.image.height = png_get_image_height(m_png, m_info);
        m_stored.image.width = png_get_image_width(m_png, m_info);
        m_stored.image.channels = colour && !paletteIsGrey() ? 3 : 1;
    }

    void readPixels(const Place& place) {
        Image& image = m_stored.image;
        png_set_expand(m_png);
        png_set_scale_16(m_png);
        const int passes = png_set_interlace_handling(m_png);
        png_read_update_info(m_png, m_info);
        const Index kept = std::exchange(image.channels, png_get_channels(m_png, m_info));
        allocatePixels(image, place);
        for (int pass = 0; pass < passes; ++pass) {
            for (Index y = 0; y < image.height; ++y) {
                png_read_row(m_png, image.pixels.data() + y * image.width * image.channels,
                             nullptr);
            }
        }
        png_read_end(m_png, m_info);
        png_bytep exif = nullptr;
        if (png_uint_32 size = 0; png_get_eXIf_1(m_png, m_info, &size, &exif) != 0) {
            m_stored.exif.assign(kExifMark).append(exif, exif + size);
        }
        flatten(image, kept);
    }

    /// Keeps the first channels, laid on white if there is an alpha channel.
    static void flatten(Image& image, Index kept) {
        const Index stored = std::exchange(image.channels, kept);
        if (stored == kept) {
            return;
        }
        std::uint8_t* pixels = image.pixels.data();
        for (Index i = 0; i < image.height * image.width; ++i) {
            const int alpha = stored % 2 == 0 ? pixels[i * stored + stored - 1] : 255;
            for (Index channel = 0; channel < kept; ++channel) {
                const int blend = pixels[i * stored + channel] * alpha + 255 * (255 - alpha);
                pixels[i * kept + channel] = static_cast<std::uint8_t>((blend + 127) / 255);
            }
        }
        image.pixels.resize(static_cast<std::size_t>(image.height * image.width * kept));
    }

    std::string_view m_rest;
    std::string m_problem;
    StoredImage m_stored;
    png_structp m_png;
    png_infop m_info;
};

} // namespace

StoredImage decodePng(std::string_view bytes, ImagePart part, const Place& place) {
    return PngDecoder(bytes).decode(part, place);
}

} // namespace thaw
