#include "core/formats/image_codecs.h"

#include <array>
#include <csetjmp>
#include <cstdio>

// jpeglib.h needs FILE, and jerror.h needs jpeglib.h.
#include <jerror.h>
#include <jpeglib.h>

namespace thaw {

namespace {

/// libjpeg's error handler must not return, so it jumps. All that needs destroying lives here,
/// outside the frames that it leaves.
class JpegDecoder {
public:
    JpegDecoder() {
        m_jpeg.err = jpeg_std_error(&m_errors);
        m_jpeg.client_data = this;
        m_errors.error_exit = onError;
        m_errors.emit_message = onWarning;
    }
    ~JpegDecoder() { jpeg_destroy_decompress(&m_jpeg); }
    JpegDecoder(const JpegDecoder&) = delete;
    JpegDecoder& operator=(const JpegDecoder&) = delete;

    StoredImage decode(std::string_view bytes, ImagePart part, const Place& place) {
        if (setjmp(m_escape) != 0) {
            fail(place, "is a damaged or unusual JPEG image: {}", m_problem.data());
        }
        readHeader(bytes);
        if (part == ImagePart::Pixels) {
            readPixels(place);
        }
        return std::move(m_stored);
    }

private:
    static void onError(j_common_ptr jpeg) {
        auto* decoder = static_cast<JpegDecoder*>(jpeg->client_data);
        jpeg->err->format_message(jpeg, decoder->m_problem.data());
        std::longjmp(decoder->m_escape, 1);
    }

    /// Where pixels are missing, libjpeg would warn and fill in grey.
    static void onWarning(j_common_ptr jpeg, int /*level*/) {
        if (jpeg->err->msg_code == JWRN_JPEG_EOF || jpeg->err->msg_code == JWRN_HIT_MARKER) {
            onError(jpeg);
        }
    }

    void readHeader(std::string_view bytes) {
        jpeg_create_decompress(&m_jpeg);
        jpeg_mem_src(&m_jpeg, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
        jpeg_save_markers(&m_jpeg, JPEG_APP0 + 1, 0xFFFF);
        jpeg_read_header(&m_jpeg, TRUE);
        for (auto* marker = m_jpeg.marker_list; marker != nullptr; marker = marker->next) {
            const std::string_view text(reinterpret_cast<char*>(marker->data), marker->data_length);
            if (m_stored.exif.empty() && text.starts_with(kExifMark)) {
                m_stored.exif = text;
            }
        }
        m_stored.image.lossy = true;
        m_stored.image.height = m_jpeg.image_height;
        m_stored.image.width = m_jpeg.image_width;
        m_stored.image.channels = m_jpeg.num_components == 1 ? 1 : 3;
    }

    void readPixels(const Place& place) {
        Image& image = m_stored.image;
        const bool inks = m_jpeg.num_components == 4;
        m_jpeg.out_color_space = inks ? JCS_CMYK : image.channels == 1 ? JCS_GRAYSCALE : JCS_RGB;
        allocatePixels(image, place);
        m_inks.resize(static_cast<std::size_t>(inks ? image.width * 4 : 0));
        jpeg_start_decompress(&m_jpeg);
        for (Index y = 0; y < image.height; ++y) {
            std::uint8_t* row = image.pixels.data() + y * image.width * image.channels;
            JSAMPROW target = inks ? m_inks.data() : row;
            jpeg_read_scanlines(&m_jpeg, &target, 1);
            // Inks are stored inverted, as Adobe's programs began it.
            for (std::size_t x = 0; x < m_inks.size(); x += 4) {
                for (std::size_t ink = 0; ink < 3; ++ink) {
                    *row++ =
                        static_cast<std::uint8_t>((m_inks[x + ink] * m_inks[x + 3] + 127) / 255);
                }
            }
        }
    }

    jpeg_decompress_struct m_jpeg{};
    jpeg_error_mgr m_errors{};
    std::jmp_buf m_escape{};
    std::array<char, JMSG_LENGTH_MAX> m_problem{};
    std::vector<std::uint8_t> m_inks;
    StoredImage m_stored;
};

} // namespace

StoredImage decodeJpeg(std::string_view bytes, ImagePart part, const Place& place) {
    return JpegDecoder().decode(bytes, part, place);
}

} // namespace thaw
