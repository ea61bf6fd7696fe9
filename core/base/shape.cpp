#include "core/base/shape.h"

#include <fmt/format.h>

namespace thaw {

Index elementCount(const Shape& shape) {
    return elementCount(shape, 0, shape.size());
}

Index elementCount(const Shape& shape, std::size_t first, std::size_t last) {
    constexpr Index kCeiling = Index{1} << 60;
    Index count = 1;
    for (std::size_t axis = first; axis < last; ++axis) {
        if (__builtin_mul_overflow(count, shape[axis], &count) || count > kCeiling) {
            count = kCeiling;
        }
    }
    return count;
}

std::string shapeText(const Shape& shape) {
    return fmt::format("[{}]", fmt::join(shape, ", "));
}

Shape withBatch(Index count, const Shape& example) {
    Shape shape = example;
    shape.insert(shape.begin(), count);
    return shape;
}

Shape exampleShape(const Shape& batch) {
    return batch.empty() ? batch : Shape(batch.begin() + 1, batch.end());
}

} // namespace thaw
