#pragma once

#include "core/base/error.h"
#include "core/base/tensor.h"
#include "core/formats/element_type.h"

#include <functional>
#include <optional>
#include <span>
#include <string_view>

namespace thaw {

/// A type of tensors, by its name in safetensors: "F32", "BF16", "I64", "U8" and so on.
struct TensorType {
    std::size_t size = 0;              ///< In bytes.
    std::optional<ElementType> number; ///< Absent if Thaw can only carry it.
};

/// Throws, at `place`, if there is none of that name.
const TensorType& tensorType(std::string_view name, const Place& place = {});

/// A tensor whose bytes stay where they are, in a model or a file, and are fetched in pieces. So
/// a model that fills the memory can still be saved and restored.
struct TensorStream {
    /// Where a shard lies along one axis of the tensor that it is a part of.
    struct Slice {
        std::size_t axis = 0;
        Index first = 0;
        Index whole = 0; ///< That tensor's size on the axis.
    };

    Shape shape;
    /// Fills `out` with its bytes from `first` on.
    std::function<void(std::uint64_t first, std::span<char> out)> fetch;
    std::string type = "F32";
    std::optional<Slice> slice;

    std::uint64_t bytes() const;

    /// Fills `out` with the numbers from place `first` on, each as the nearest float.
    void read(Index first, std::span<float> out) const;

    /// Hands over all its bytes, a megabyte at a time.
    void forEachPiece(const std::function<void(std::string_view bytes)>& take) const;
};

using TensorStreams = std::map<std::string, TensorStream, std::less<>>;

/// These refer to the numbers, which must outlive them.
TensorStream streamOf(const Shape& shape, const void* numbers, std::string type = "F32");
TensorStreams streamsOf(const TensorMap& tensors);

/// The tensor that these are shards of. Some may be replicas of others. Throws, at `place`, unless
/// they cover it.
TensorStream joinShards(std::vector<TensorStream> shards, const Place& place);

double bytesIn(const TensorStreams& streams);

/// As floats, and without those that Thaw can only carry. Throws if it would not fit in memory.
TensorMap copyOf(const TensorStreams& streams);

} // namespace thaw
