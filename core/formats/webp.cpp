#include "core/formats/image_codecs.h"

#include <webp/decode.h>
#include <webp/demux.h>

#include <memory>

namespace thaw {

StoredImage decodeWebp(std::string_view bytes, const Place& place) {
    const WebPData data{reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size()};
    const std::unique_ptr<WebPDemuxer, void (*)(WebPDemuxer*)> parts(WebPDemux(&data),
                                                                     WebPDemuxDelete);
    WebPIterator frame{};
    WebPBitstreamFeatures features{};
    if (!parts || WebPDemuxGetFrame(parts.get(), 1, &frame) == 0 ||
        WebPGetFeatures(frame.fragment.bytes, frame.fragment.size, &features) != VP8_STATUS_OK) {
        fail(place, "is a damaged WebP image");
    }
    StoredImage stored{{.height = WebPDemuxGetI(parts.get(), WEBP_FF_CANVAS_HEIGHT),
                        .width = WebPDemuxGetI(parts.get(), WEBP_FF_CANVAS_WIDTH),
                        .channels = 4,
                        .lossy = features.format == 1,
                        .several = frame.num_frames > 1}};
    Image& image = stored.image;
    allocatePixels(image, place);
    const auto corner = static_cast<std::size_t>(frame.y_offset * image.width + frame.x_offset) * 4;
    if (corner >= image.pixels.size() ||
        WebPDecodeRGBAInto(frame.fragment.bytes, frame.fragment.size, image.pixels.data() + corner,
                           image.pixels.size() - corner,
                           static_cast<int>(image.width * 4)) == nullptr) {
        fail(place, "is a damaged WebP image");
    }
    if (WebPChunkIterator exif{}; WebPDemuxGetChunk(parts.get(), "EXIF", 1, &exif) != 0) {
        stored.exif.assign(exif.chunk.bytes, exif.chunk.bytes + exif.chunk.size);
        stored.exif.insert(0, stored.exif.starts_with(kExifMark) ? "" : kExifMark);
    }
    return stored;
}

} // namespace thaw
