#pragma once

#include "core/base/tensor.h"
#include "core/engine/kernels/cpu.h"

#include <span>

namespace thaw {

/// A matrix in someone else's memory. One of its steps is 1.
struct Matrix {
    const float* data = nullptr;
    Index rowStep = 0;
    Index columnStep = 1;

    Matrix transposed() const { return {data, columnStep, rowStep}; }
    Matrix from(Index row, Index column) const {
        return {data + row * rowStep + column * columnStep, rowStep, columnStep};
    }
};

/// The right-hand side of a product, cut into panels of columns as the kernels read it.
class PackedMatrix {
public:
    /// Leaves the contents undefined.
    void resize(const Kernels& kernels, Index depth, Index columns);

    /// Resizes and fills it. Row k of `b` becomes row rowOrder[k], if `b` is stored by columns.
    void pack(Cpu& cpu, Matrix b, Index depth, Index columns, const Offset* rowOrder = nullptr);

    /// Resizes it, and fills it with the transposes of some blocks of `from`, one below the other.
    /// `from` is a column of blocks, each `rows` by `columns`.
    void packTransposed(Cpu& cpu, const PackedMatrix& from, std::span<const Index> blocks,
                        Index rows, Index columns);

    /// The panel that starts at `column`, a multiple of the panel width.
    float* panel(Index column) { return m_values.data() + column * m_depth; }
    const float* panel(Index column) const { return m_values.data() + column * m_depth; }

    /// The distance between that panel's rows.
    Index step(Index column) const { return std::min(m_panelWidth, m_paddedColumns - column); }

private:
    Floats m_values;
    Index m_depth = 0;
    Index m_paddedColumns = 0;
    Index m_panelWidth = 0;
};

/// Writes `depth` rows of `b`, `step` apart and each filled up to a whole vector with zeros.
void packPanel(const Kernels& kernels, Matrix b, Index depth, Index columns, float* panel,
               Index step, const Offset* rowOrder);

} // namespace thaw
