#pragma once

#include "core/base/shape.h"

namespace thaw {

/// A shape seen as three axes: all before one axis, that axis, and all after it.
struct AxisView {
    Index outer = 1;
    Index size = 1;
    Index inner = 1;

    AxisView() = default;
    AxisView(const Shape& shape, std::size_t axis)
        : outer(elementCount(shape, 0, axis)), size(shape[axis]),
          inner(elementCount(shape, axis + 1, shape.size())) {}

    Index count() const { return outer * size * inner; }
};

} // namespace thaw
