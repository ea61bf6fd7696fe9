#pragma once

#include "core/base/tensor.h"

#include <functional>
#include <span>
#include <string_view>

namespace thaw {

/// A tensor whose numbers stay where they are, in a model or a file, and are fetched in pieces. So
/// a model that fills the memory can still be saved and restored.
struct TensorStream {
    Shape shape;
    /// Fills `out` with the numbers from place `first` on.
    std::function<void(Index first, std::span<float> out)> read;

    /// Hands over the bytes of all its numbers, a megabyte at a time.
    void forEachPiece(const std::function<void(std::string_view bytes)>& take) const;
};

using TensorStreams = std::map<std::string, TensorStream, std::less<>>;

/// These refer to the numbers, which must outlive them.
TensorStream streamOf(const Shape& shape, const float* numbers);
TensorStreams streamsOf(const TensorMap& tensors);

double bytesIn(const TensorStreams& streams);

/// Throws if the copy would not fit in memory.
TensorMap copyOf(const TensorStreams& streams);

} // namespace thaw
