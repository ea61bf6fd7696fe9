#include "core/engine/kernels/finish.h"
#include "core/engine/kernels/portable/strips.h"

#include <array>

namespace thaw::baseline {

namespace {

constexpr Index kPanel = 8;
using PanelRow = Eigen::Array<float, kPanel, 1>;

/// Eigen's own product adds up a row in an order that depends on the row's place. This is a sum of
/// outer products.
template <int Rows>
void multiplyRows(const PanelProduct& p, Index first) {
    const auto rowOfC = [&](Index row) {
        return p.c + (p.cRows != nullptr ? p.cRows[first + row] : (first + row) * p.cStep);
    };
    std::array<const float*, Rows> a{};
    const StripPlace ragged{0, p.columns};
    const bool whole = p.columns == kPanel;
    Eigen::Array<float, kPanel, Rows>
        sums; // Every loop is unrolled, so that it stays in registers.
#pragma GCC unroll 6
    for (Index row = 0; row < Rows; ++row) {
        a[row] = p.a + (p.aRows != nullptr ? p.aRows[first + row] : (first + row) * p.aRowStep);
        if (const float* start = p.accumulate ? rowOfC(row) : p.bias; start == nullptr) {
            sums.col(row).setZero();
        } else if (whole) {
            sums.col(row) = PanelRow::Map(start);
        } else {
            sums.col(row) = ragged(start).head<kPanel>();
        }
    }
    for (Index k = 0; k < p.depth; ++k) {
        const Index offset = p.aRows != nullptr ? p.aDepths[k] : k * p.aDepthStep;
        const PanelRow b = PanelRow::Map(p.b + k * p.bStep);
#pragma GCC unroll 6
        for (Index row = 0; row < Rows; ++row) {
            sums.col(row) += a[row][offset] * b;
        }
    }
#pragma GCC unroll 6
    for (Index row = 0; row < Rows; ++row) {
        if (whole) {
            PanelRow::Map(rowOfC(row)) = sums.col(row);
        } else {
            std::copy_n(PanelRow(sums.col(row)).data(), p.columns, rowOfC(row));
        }
    }
}

__attribute__((flatten)) void multiplyPanel(const PanelProduct& p) {
    constexpr Index kRows = 6;
    Index row = 0;
    for (; row + kRows <= p.rows; row += kRows) {
        multiplyRows<kRows>(p, row);
    }
    for (; row < p.rows; ++row) {
        multiplyRows<1>(p, row);
    }
    if (doesAnything(p.finish)) {
        finishRows(p.finish, {p.c, p.cStep, nullptr, p.rows, p.columns}, p.c, p.cStep);
    }
}

void padRow(float* row, Index count) {
    std::fill_n(row + count, -count & (kPanel - 1), 0.0F);
}

void copyPadded(const float* from, Index fromStep, Index rows, Index columns, float* to,
                Index toStep) {
    for (Index row = 0; row < rows; ++row) {
        arrayAt(to + row * toStep, columns) = arrayAt(from + row * fromStep, columns);
        padRow(to + row * toStep, columns);
    }
}

void transpose(const float* from, Index fromStep, Index rows, Index columns, float* to,
               Index toStep, const Offset* toRows, bool pad) {
    using Column = Eigen::Map<const Eigen::ArrayXf, 0, Eigen::InnerStride<>>;
    forStrips(rows, [&](StripPlace at) {
        for (Index column = 0; column < columns; ++column) {
            float* row = to + (toRows != nullptr ? toRows[column] : column) * toStep + at.first;
            arrayAt(row, at.count) = Column(from + at.first * fromStep + column, at.count,
                                            Eigen::InnerStride<>(fromStep));
            if (pad) {
                padRow(row, at.count);
            }
        }
    });
}

} // namespace

void addProducts(Kernels& kernels) {
    kernels.vectorWidth = kPanel;
    kernels.panelWidth = kPanel;
    kernels.multiplyPanel = multiplyPanel;
    kernels.copyPadded = copyPadded;
    kernels.transpose = transpose;
}

} // namespace thaw::baseline
