#include "core/formats/image_codecs.h"

#include <gif_lib.h>

#include <algorithm>
#include <memory>

namespace thaw {

namespace {

int readGifBytes(GifFileType* gif, GifByteType* out, int count) {
    std::string_view& rest = *static_cast<std::string_view*>(gif->UserData);
    const std::size_t got =
        rest.copy(reinterpret_cast<char*>(out), static_cast<std::size_t>(count));
    rest.remove_prefix(got);
    return static_cast<int>(got);
}

class GifDecoder {
public:
    GifDecoder(std::string_view bytes, const Place& place) : m_rest(bytes), m_place(place) {
        int problem = 0;
        m_gif.reset(DGifOpen(&m_rest, readGifBytes, &problem));
        if (!m_gif) {
            failAsDamaged(problem);
        }
    }

    StoredImage decode() {
        if (!findFrame()) {
            failAsDamaged(D_GIF_ERR_NO_IMAG_DSCR);
        }
        require(DGifGetImageDesc(m_gif.get()));
        const GifImageDesc frame = m_gif->Image;
        StoredImage stored{{std::max(m_gif->SHeight, frame.Top + frame.Height),
                            std::max(m_gif->SWidth, frame.Left + frame.Width), 1},
                           palette(frame.ColorMap != nullptr ? frame.ColorMap : m_gif->SColorMap),
                           true};
        Image& image = stored.image;
        allocatePixels(image, m_place);
        std::ranges::fill(image.pixels, m_clear >= 0 ? m_clear : m_gif->SBackGroundColor);
        using Passes = std::vector<std::pair<int, int>>;
        for (const auto& [first, step] :
             frame.Interlace ? Passes{{0, 8}, {4, 8}, {2, 4}, {1, 2}} : Passes{{0, 1}}) {
            for (Index y = frame.Top + first; y < frame.Top + frame.Height; y += step) {
                require(DGifGetLine(m_gif.get(), image.pixels.data() + y * image.width + frame.Left,
                                    frame.Width));
            }
        }
        image.several = findFrame();
        return stored;
    }

private:
    [[noreturn]] void failAsDamaged(int problem) const {
        const char* reason = GifErrorString(problem);
        fail(m_place, "is a damaged GIF image: {}", reason != nullptr ? reason : "it is cut off");
    }

    void require(int result) const {
        if (result == GIF_ERROR) {
            failAsDamaged(m_gif->Error);
        }
    }

    /// Reads up to the next frame, if there is one.
    bool findFrame() {
        GifRecordType record = UNDEFINED_RECORD_TYPE;
        while (DGifGetRecordType(m_gif.get(), &record) == GIF_OK &&
               record == EXTENSION_RECORD_TYPE) {
            int code = 0;
            GifByteType* block = nullptr;
            require(DGifGetExtension(m_gif.get(), &code, &block));
            if (GraphicsControlBlock control{};
                code == GRAPHICS_EXT_FUNC_CODE && block != nullptr &&
                DGifExtensionToGCB(block[0], block + 1, &control) == GIF_OK) {
                m_clear = control.TransparentColor;
            }
            while (block != nullptr) {
                require(DGifGetExtensionNext(m_gif.get(), &block));
            }
        }
        return record == IMAGE_DESC_RECORD_TYPE;
    }

    std::vector<StoredImage::Colour> palette(const ColorMapObject* map) const {
        if (map == nullptr) {
            failAsDamaged(D_GIF_ERR_NO_COLOR_MAP);
        }
        std::vector<StoredImage::Colour> colours;
        for (int i = 0; i < map->ColorCount; ++i) {
            colours.push_back({map->Colors[i].Red, map->Colors[i].Green, map->Colors[i].Blue,
                               static_cast<std::uint8_t>(i == m_clear ? 0 : 255)});
        }
        return colours;
    }

    std::string_view m_rest;
    const Place& m_place;
    int m_clear = NO_TRANSPARENT_COLOR;
    std::unique_ptr<GifFileType, void (*)(GifFileType*)> m_gif{
        nullptr, [](GifFileType* gif) { DGifCloseFile(gif, nullptr); }};
};

} // namespace

StoredImage decodeGif(std::string_view bytes, const Place& place) {
    return GifDecoder(bytes, place).decode();
}

} // namespace thaw
