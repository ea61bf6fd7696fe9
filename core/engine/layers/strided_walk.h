#pragma once

#include "core/base/shape.h"
#include "core/engine/kernels/cpu.h"

#include <array>

namespace thaw {

/// Visits a row-major array a row at a time, while following another array with other strides.
/// Axes that are contiguous in both are merged, which makes the rows as long as they can be.
class StridedWalk {
public:
    StridedWalk() = default;
    /// `strides` are the other array's, for each axis of `shape`; 0 repeats it along that axis.
    StridedWalk(const Shape& shape, const Shape& strides);

    /// Follows an array of the shape `from` that is broadcast to `shape`.
    static StridedWalk broadcasting(const Shape& shape, const Shape& from);

    Index rows() const { return m_rows; }
    Index length() const { return m_length; }
    /// The other array's stride within a row.
    Index step() const { return m_step; }

    /// How many rows on end start at the same place of the other array.
    Index repeatsOfRow() const { return m_axes > 0 && m_strides[0] == 0 ? m_sizes[0] : 1; }

    /// Where a row starts in the other array.
    Index offset(Index row) const {
        Index offset = 0;
        for (std::size_t axis = 0; axis < m_axes; ++axis) {
            offset += row % m_sizes[axis] * m_strides[axis];
            row /= m_sizes[axis];
        }
        return offset;
    }

    /// Fills the array with the other's numbers.
    void gather(Cpu& cpu, const float* other, float* to) const;

private:
    std::array<Index, kMostAxes> m_sizes{}; ///< Of the outer axes, innermost first.
    std::array<Index, kMostAxes> m_strides{};
    std::size_t m_axes = 0;
    Index m_rows = 1;
    Index m_length = 1;
    Index m_step = 1;
};

/// The strides of a row-major array.
Shape stridesOf(const Shape& shape);

} // namespace thaw
