#include "core/base/files.h"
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

    void readHeader() {
        png_set_read_fn(m_png, this, onRead);
        png_read_info(m_png, m_info);
        m_stored.image.height = png_get_image_height(m_png, m_info);
        m_stored.image.width = png_get_image_width(m_png, m_info);
        m_stored.image.channels = png_get_channels(m_png, m_info);
        png_colorp colours = nullptr;
        int count = 0;
        if (png_get_color_type(m_png, m_info) != PNG_COLOR_TYPE_PALETTE ||
            png_get_PLTE(m_png, m_info, &colours, &count) == 0) {
            return;
        }
        png_bytep opacities = nullptr;
        int stated = 0;
        png_get_tRNS(m_png, m_info, &opacities, &stated, nullptr);
        for (int i = 0; i < count; ++i) {
            m_stored.palette.push_back({colours[i].red, colours[i].green, colours[i].blue,
                                        i < stated ? opacities[i] : png_byte{255}});
        }
    }

    void readPixels(const Place& place) {
        Image& image = m_stored.image;
        m_stored.palette.empty() ? png_set_expand(m_png) : png_set_packing(m_png);
        const int passes = png_set_interlace_handling(m_png);
        png_read_update_info(m_png, m_info);
        const bool deep = png_get_bit_depth(m_png, m_info) == 16;
        image.channels = png_get_channels(m_png, m_info);
        allocatePixels(image, place, deep);
        const Index rowSize = image.width * image.channels * (deep ? 2 : 1);
        image.pixels.resize(static_cast<std::size_t>(image.height * rowSize));
        for (int pass = 0; pass < passes; ++pass) {
            for (Index y = 0; y < image.height; ++y) {
                png_read_row(m_png, image.pixels.data() + y * rowSize, nullptr);
            }
        }
        png_read_end(m_png, m_info);
        png_bytep exif = nullptr;
        if (png_uint_32 size = 0; png_get_eXIf_1(m_png, m_info, &size, &exif) != 0) {
            m_stored.exif.assign(kExifMark).append(exif, exif + size);
        }
        for (std::size_t i = 0; i < image.deep.size(); ++i) {
            image.deep[i] =
                static_cast<float>(image.pixels[2 * i] << 8 | image.pixels[2 * i + 1]) / 257;
        }
        image.pixels.resize(deep ? 0 : image.pixels.size());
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

void writePng(const std::filesystem::path& file, const Image& image) {
    const bool indexed = !image.indices.empty();
    png_image png{};
    png.version = PNG_IMAGE_VERSION;
    png.width = static_cast<png_uint_32>(image.width);
    png.height = static_cast<png_uint_32>(image.height);
    png.format = indexed               ? PNG_FORMAT_RGB_COLORMAP
                 : image.channels == 1 ? PNG_FORMAT_GRAY
                                       : PNG_FORMAT_RGB;
    png.colormap_entries = indexed ? std::ranges::max(image.indices) + 1U : 0;
    std::vector<std::uint8_t> palette(std::size_t{3} * png.colormap_entries);
    for (std::size_t i = 0; i < image.indices.size(); ++i) {
        std::copy_n(&image.pixels[3 * i], 3, &palette[std::size_t{3} * image.indices[i]]);
    }
    png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(png);
    std::string bytes(size, '\0');
    if (png_image_write_to_memory(&png, bytes.data(), &size, 0,
                                  indexed ? image.indices.data() : image.pixels.data(), 0,
                                  palette.data()) == 0) {
        fail({file.string()}, "cannot be written as PNG: {}", std::string(png.message));
    }
    writeFile(file, std::string_view(bytes).substr(0, size));
}

} // namespace thaw
