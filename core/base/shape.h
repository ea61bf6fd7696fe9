#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace thaw {

using Index = std::int64_t;
using Shape = std::vector<Index>;

/// The most axes that a tensor has.
constexpr std::size_t kMostAxes = 8;

/// Class numbers and embedding indices travel as float32, which is exact up to here.
constexpr Index kLargestExactIndex = Index{1} << 24;

/// The product of the sizes. It stops at 2^60 instead of overflowing, so that an absurd shape
/// fails the memory check like any other that is too large.
Index elementCount(const Shape& shape);

/// The product of the sizes of the axes from `first` up to, but without, `last`.
Index elementCount(const Shape& shape, std::size_t first, std::size_t last);

/// The floats in a line of the processor's caches.
constexpr Index kLineFloats = 16;

/// How many pieces of `size` it takes to hold `count`.
constexpr Index piecesOf(Index count, Index size) {
    return (count + size - 1) / size;
}

constexpr Index roundUp(Index count, Index multiple) {
    return piecesOf(count, multiple) * multiple;
}

/// "[32, 10]".
std::string shapeText(const Shape& shape);

/// The shape of `count` examples.
Shape withBatch(Index count, const Shape& example);

/// The shape without its first axis.
Shape exampleShape(const Shape& batch);

} // namespace thaw
