#include "core/formats/byte_source.h"
#include "core/formats/image_codecs.h"

#include <algorithm>
#include <bit>

namespace thaw {

namespace {

class BmpDecoder {
public:
    BmpDecoder(std::string_view bytes, const Place& place) : m_bytes(bytes), m_place(place) {}

    StoredImage decode() && {
        const Index headerSize = field(14, 4);
        const bool os2 = headerSize == 12;
        const Index height = os2 ? field(20, 2) : static_cast<std::int32_t>(field(22, 4));
        m_bits = field(os2 ? 24 : 28, 2);
        m_topDown = height < 0;
        const Index packing = os2 ? 0 : field(30, 4);
        const bool runs = (packing == 1 && m_bits == 8) || (packing == 2 && m_bits == 4);
        const bool masked = (packing == 3 || packing == 6) && (m_bits == 16 || m_bits == 32);
        if ((packing != 0 && !runs && !masked) || m_bits > 32 ||
            (m_bits != 24 && !std::has_single_bit(static_cast<unsigned>(m_bits)))) {
            fail(m_place, "is a kind of BMP image that cannot be read; save it as PNG");
        }
        if (m_bits <= 8) {
            readPalette(14 + headerSize, os2 ? 3 : 4, os2 ? 0 : field(46, 4));
        }
        m_masks = m_bits == 16 ? Shape{0x7C00, 0x3E0, 0x1F} : Shape{0xFF0000, 0xFF00, 0xFF};
        if (masked) {
            m_masks = {field(54, 4), field(58, 4), field(62, 4)};
            if ((headerSize >= 56 || packing == 6) && field(66, 4) != 0) {
                m_masks.push_back(field(66, 4));
            }
        }
        m_stored.image = {std::abs(height), field(18, os2 ? 2 : 4),
                          m_bits <= 8 ? 1 : std::ssize(m_masks)};
        allocatePixels(m_stored.image, m_place);
        runs ? readRuns(field(10, 4)) : readRows(field(10, 4));
        return std::move(m_stored);
    }

private:
    Index field(Index at, Index size) const {
        if (at + size > std::ssize(m_bytes)) {
            fail(m_place, "is a damaged BMP image: it is cut off");
        }
        return static_cast<Index>(littleEndian(
            m_bytes.substr(static_cast<std::size_t>(at), static_cast<std::size_t>(size))));
    }

    std::uint8_t byte(Index at) const { return static_cast<std::uint8_t>(field(at, 1)); }

    /// Pixel `x` of those that are packed from `start` on.
    std::uint8_t packed(Index start, Index x) const {
        return static_cast<std::uint8_t>(
            byte(start + x * m_bits / 8) >> (8 - m_bits - x * m_bits % 8) & ((1 << m_bits) - 1));
    }

    std::uint8_t* pixel(Index storedRow, Index x) {
        Image& image = m_stored.image;
        const Index y = m_topDown ? storedRow : image.height - 1 - storedRow;
        return image.pixels.data() + (y * image.width + x) * image.channels;
    }

    void readPalette(Index start, Index each, Index stated) {
        const Index most = Index{1} << m_bits;
        for (Index i = 0; i < (stated > 0 ? std::min(stated, most) : most); ++i) {
            const Index at = start + i * each;
            m_stored.palette.push_back({byte(at + 2), byte(at + 1), byte(at), 255});
        }
        m_stored.greyNeedsPalette = true;
    }

    void readRows(Index start) {
        const Image& image = m_stored.image;
        for (Index row = 0; row < image.height; ++row) {
            const Index at = start + row * roundUp(image.width * m_bits, 32) / 8;
            for (Index x = 0; x < image.width; ++x) {
                std::uint8_t* out = pixel(row, x);
                if (m_bits <= 8) {
                    *out = packed(at, x);
                    continue;
                }
                const Index bits = field(at + x * m_bits / 8, m_bits / 8);
                for (const Index mask : m_masks) {
                    *out++ = static_cast<std::uint8_t>(((bits & mask) * 255 + mask / 2) /
                                                       std::max<Index>(mask, 1));
                }
            }
        }
    }

    void readRuns(Index at) {
        const Image& image = m_stored.image;
        for (Index row = 0, x = 0; row < image.height;) {
            const Index count = byte(at);
            const Index code = byte(at + 1);
            at += 2;
            if (count == 0 && code < 2) {
                row = code == 0 ? row + 1 : image.height;
                x = 0;
            } else if (count == 0 && code == 2) {
                x += byte(at);
                row += byte(at + 1);
                at += 2;
            } else {
                for (Index i = 0; i < (count > 0 ? count : code) && x < image.width; ++i) {
                    *pixel(row, x++) = count > 0 ? packed(at - 1, i % (8 / m_bits)) : packed(at, i);
                }
                at += count > 0 ? 0 : roundUp(code * m_bits, 16) / 8;
            }
        }
    }

    std::string_view m_bytes;
    const Place& m_place;
    Index m_bits = 0;
    bool m_topDown = false;
    Shape m_masks; ///< The bits of each channel.
    StoredImage m_stored;
};

} // namespace

StoredImage decodeBmp(std::string_view bytes, const Place& place) {
    return BmpDecoder(bytes, place).decode();
}

} // namespace thaw
