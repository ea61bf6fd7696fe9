#include "core/formats/idx.h"

namespace thaw {

namespace {

std::optional<ElementType> idxType(std::string_view start) {
    using Kind = ElementType::Kind;
    switch (start.size() < 4 ? 0 : bigEndian(start.substr(0, 3))) {
    case 0x08:
        return ElementType{Kind::Unsigned, 1, true};
    case 0x09:
        return ElementType{Kind::Signed, 1, true};
    case 0x0B:
        return ElementType{Kind::Signed, 2, true};
    case 0x0C:
        return ElementType{Kind::Signed, 4, true};
    case 0x0D:
        return ElementType{Kind::Float, 4, true};
    case 0x0E:
        return ElementType{Kind::Float, 8, true};
    default:
        return std::nullopt;
    }
}

} // namespace

bool isIdxStart(std::string_view start) {
    return idxType(start).has_value();
}

ArrayHeader readIdxHeader(ByteSource& source) {
    const std::string start = source.take(4, "its header");
    const std::optional<ElementType> type = idxType(start);
    if (!type) {
        fail(source.place(), "is not an IDX array");
    }
    const std::size_t axes = static_cast<unsigned char>(start[3]);
    if (axes > kMostAxes) {
        fail(source.place(), "has {} axes, and the limit is {}", axes, kMostAxes);
    }
    ArrayHeader header{*type};
    while (header.shape.size() < axes) {
        header.shape.push_back(static_cast<Index>(bigEndian(source.take(4, "its header"))));
    }
    return header;
}

} // namespace thaw
