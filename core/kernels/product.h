#pragma once

#include "core/kernels/engine.h"
#include "core/tensor/tensor.h"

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
    void pack(Engine& engine, Matrix b, Index depth, Index columns,
              const Offset* rowOrder = nullptr);

    /// Resizes it, and fills it with the transposes of some blocks of `from`, one below the other.
    /// `from` is a column of blocks, each `rows` by `columns`.
    void packTransposed(Engine& engine, const PackedMatrix& from, std::span<const Index> blocks,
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

/// c = a * b (+ bias), with `rows` by `depth` and `depth` by `columns` numbers.
struct Product {
    Index rows = 0;
    Index columns = 0;
    Index depth = 0;
    Matrix a;
    /// With these tables a(i, k) is a.data[aRows[i] + aDepths[k]], which makes it a convolution.
    const Offset* aRows = nullptr;
    const Offset* aDepths = nullptr;
    Matrix b;
    const PackedMatrix* packedB = nullptr; ///< Stands in for b, and gives the same bits.
    Index packedRow = 0;                   ///< Where b begins within it.
    float* c = nullptr;
    Index cStep = 0;               ///< 0: `columns`.
    const Offset* cRows = nullptr; ///< Replaces cStep.
    const float* bias = nullptr;
    bool accumulate = false;
    bool relu = false;
};

/// On all threads. A row's bits depend neither on its place nor on the number of rows or threads.
void multiply(Engine& engine, const Product& product);

/// The same for a sum over a batch, such as the gradient of a weight, without bias or relu. Threads
/// may share its depth, so its bits depend on their number.
void multiplyOverBatch(Engine& engine, const Product& product);

/// On the calling thread alone, from within the given part of a split.
void multiplyInPart(const Engine& engine, int part, const Product& product);

} // namespace thaw
