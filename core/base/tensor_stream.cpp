#include "core/base/tensor_stream.h"

#include "core/base/memory.h"

#include <algorithm>

namespace thaw {

void TensorStream::forEachPiece(const std::function<void(std::string_view bytes)>& take) const {
    constexpr Index kPiece = Index{1} << 18;
    const Index count = elementCount(shape);
    Floats piece;
    for (Index first = 0; first < count; first += kPiece) {
        piece.resize(static_cast<std::size_t>(std::min(kPiece, count - first)));
        read(first, piece);
        take({reinterpret_cast<const char*>(piece.data()), piece.size() * sizeof(float)});
    }
}

TensorStream streamOf(const Shape& shape, const float* numbers) {
    return {shape, [numbers](Index first, std::span<float> out) {
                std::copy_n(numbers + first, out.size(), out.data());
            }};
}

TensorStreams streamsOf(const TensorMap& tensors) {
    TensorStreams streams;
    for (const auto& [name, tensor] : tensors) {
        streams[name] = streamOf(tensor.shape, tensor.data());
    }
    return streams;
}

double bytesIn(const TensorStreams& streams) {
    double bytes = 0;
    for (const auto& [name, stream] : streams) {
        bytes += static_cast<double>(elementCount(stream.shape)) * sizeof(float);
    }
    return bytes;
}

TensorMap copyOf(const TensorStreams& streams) {
    requireMemory(bytesIn(streams), {}, "a copy of the model's numbers");
    TensorMap tensors;
    for (const auto& [name, stream] : streams) {
        stream.read(0, (tensors[name] = Tensor::zeros(stream.shape)).values);
    }
    return tensors;
}

} // namespace thaw
