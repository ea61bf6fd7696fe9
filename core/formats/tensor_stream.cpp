#include "core/formats/tensor_stream.h"

#include "core/base/memory.h"

#include <algorithm>

namespace thaw {

namespace {

constexpr std::uint64_t kStreamPiece = std::uint64_t{1} << 20;

} // namespace

const TensorType& tensorType(std::string_view name, const Place& place) {
    using enum ElementType::Kind;
    const auto of = [](ElementType::Kind kind, std::size_t size) {
        return TensorType{size, ElementType{kind, size}};
    };
    static const std::map<std::string_view, TensorType> kTypes{{"F16", of(Float, 2)},
                                                               {"BF16", of(BrainFloat, 2)},
                                                               {"F32", of(Float, 4)},
                                                               {"F64", of(Float, 8)},
                                                               {"I8", of(Signed, 1)},
                                                               {"I16", of(Signed, 2)},
                                                               {"I32", of(Signed, 4)},
                                                               {"I64", of(Signed, 8)},
                                                               {"U8", of(Unsigned, 1)},
                                                               {"U16", of(Unsigned, 2)},
                                                               {"U32", of(Unsigned, 4)},
                                                               {"U64", of(Unsigned, 8)},
                                                               {"BOOL", of(Bool, 1)},
                                                               {"F8_E4M3", {1}},
                                                               {"F8_E5M2", {1}},
                                                               {"F8_E8M0", {1}},
                                                               {"C64", {8}}};
    const auto found = kTypes.find(name);
    if (found == kTypes.end()) {
        fail(place, "expected the type F16, BF16, F32, F64 or an integer, found \"{}\"",
             name.substr(0, 20));
    }
    return found->second;
}

std::uint64_t TensorStream::bytes() const {
    return static_cast<std::uint64_t>(elementCount(shape)) * tensorType(type).size;
}

void TensorStream::read(Index first, std::span<float> out) const {
    const TensorType& stored = tensorType(type);
    std::uint64_t offset = static_cast<std::uint64_t>(first) * stored.size;
    if (type == "F32") {
        return fetch(offset, {reinterpret_cast<char*>(out.data()), out.size_bytes()});
    }
    if (!stored.number) {
        fail({}, "cannot read numbers of the type {}", type);
    }
    for (std::string piece; !out.empty(); offset += piece.size()) {
        const std::size_t count = std::min<std::size_t>(out.size(), kStreamPiece / stored.size);
        piece.resize(count * stored.size);
        fetch(offset, piece);
        convertToFloats(*stored.number, piece.data(), count, out.data());
        out = out.subspan(count);
    }
}

void TensorStream::forEachPiece(const std::function<void(std::string_view bytes)>& take) const {
    const std::uint64_t count = bytes();
    const auto piece = std::make_unique_for_overwrite<char[]>(std::min(kStreamPiece, count));
    for (std::uint64_t first = 0; first < count; first += kStreamPiece) {
        const std::size_t size = std::min(kStreamPiece, count - first);
        fetch(first, {piece.get(), size});
        take({piece.get(), size});
    }
}

TensorStream streamOf(const Shape& shape, const void* numbers, std::string type) {
    return {shape,
            [numbers](std::uint64_t first, std::span<char> out) {
                std::copy_n(static_cast<const char*>(numbers) + first, out.size(), out.data());
            },
            std::move(type)};
}

TensorStreams streamsOf(const TensorMap& tensors) {
    TensorStreams streams;
    for (const auto& [name, tensor] : tensors) {
        streams[name] = streamOf(tensor.shape, tensor.data());
    }
    return streams;
}

TensorStream joinShards(std::vector<TensorStream> shards, const Place& place) {
    TensorStream whole{shards.front().shape, {}, shards.front().type};
    const std::size_t axis = shards.front().slice->axis;
    for (const TensorStream& shard : shards) {
        Shape shape = shard.shape;
        if (!shard.slice || shard.slice->axis != axis || axis >= shape.size()) {
            fail(place, "its shards are not cut along one axis");
        }
        shape[axis] = shard.slice->whole;
        whole.shape[axis] = shards.front().slice->whole;
        if (shape != whole.shape || shard.type != whole.type) {
            fail(place, "its shards differ in shape or type");
        }
    }
    std::ranges::stable_sort(shards, {}, [](const TensorStream& one) { return one.slice->first; });
    std::vector<TensorStream> tiles;
    Index end = 0;
    for (TensorStream& shard : shards) {
        if (shard.slice->first == end && shard.shape[axis] > 0 && end < whole.shape[axis]) {
            end += std::min(shard.shape[axis], whole.shape[axis] + 1);
            tiles.push_back(std::move(shard));
        }
    }
    if (end != whole.shape[axis]) {
        fail(place, "its shards cover {} of its {} places on axis {}", end, whole.shape[axis],
             axis);
    }
    const std::uint64_t stride =
        elementCount(whole.shape, axis + 1, whole.shape.size()) * tensorType(whole.type).size;
    whole.fetch = [tiles = std::make_shared<std::vector<TensorStream>>(std::move(tiles)), axis,
                   stride, row = end * stride](std::uint64_t first, std::span<char> out) {
        while (!out.empty()) {
            const TensorStream& tile = *std::prev(
                std::ranges::upper_bound(*tiles, static_cast<Index>(first % row / stride), {},
                                         [](const TensorStream& one) { return one.slice->first; }));
            const std::uint64_t width = tile.shape[axis] * stride;
            const std::uint64_t within = first % row - tile.slice->first * stride;
            const std::size_t count = std::min<std::uint64_t>(out.size(), width - within);
            tile.fetch(first / row * width + within, out.first(count));
            first += count;
            out = out.subspan(count);
        }
    };
    return whole;
}

double bytesIn(const TensorStreams& streams) {
    double bytes = 0;
    for (const auto& [name, stream] : streams) {
        bytes += static_cast<double>(stream.bytes());
    }
    return bytes;
}

TensorMap copyOf(const TensorStreams& streams) {
    double count = 0;
    for (const auto& [name, stream] : streams) {
        count += static_cast<double>(elementCount(stream.shape));
    }
    requireMemory(count * sizeof(float), {}, "a copy of the model's numbers");
    TensorMap tensors;
    for (const auto& [name, stream] : streams) {
        if (tensorType(stream.type).number) {
            stream.read(0, (tensors[name] = Tensor::zeros(stream.shape)).values);
        }
    }
    return tensors;
}

} // namespace thaw
