#pragma once

// What the plain, the sparse and the rounded product share in cutting their work to the caches'
// sizes.

#include "core/engine/kernels/product.h"

namespace thaw {

/// The thirds of a part's workspace hold a piece of b, the places of a's zeros, and a block of a.
constexpr Index kThird = Cpu::kWorkspace / 3;

/// The rows, columns and depth of a product that one call works on.
struct Region {
    Part rows;
    Part columns; ///< Begins on a panel if b is packed.
    Part depth;
};

/// The length of the fewest equal pieces of at most `most`.
inline Index evenPiece(Index count, Index most) {
    return count <= most ? count : piecesOf(count, piecesOf(count, most));
}

/// Multiplies a block of a from `row` on by a panel of b, which `tile` has, into c from `column`
/// on. With the `last` of its depth, it is finished.
void multiplyInto(void (*kernel)(const PanelProduct&), const Product& p, PanelProduct& tile,
                  Index row, Index column, bool last);

/// The memory of a block of a matrix.
inline Lookahead lookahead(Matrix block, Index rows, Index columns) {
    if (rows == 0 || columns == 0) {
        return {};
    }
    return block.columnStep == 1 ? Lookahead{block.data, rows, columns, block.rowStep}
                                 : Lookahead{block.data, columns, rows, block.columnStep};
}

/// In bfloat16.
void multiplyRounded(const Kernels& kernels, const Product& p, const Region& region,
                     float* workspace);

inline double costOf(const Product& p) {
    return static_cast<double>(p.rows) * static_cast<double>(p.columns) *
           (static_cast<double>(p.depth) + kTouchCost);
}

/// The most rows of that depth that `byRows` has room for.
inline Index rowsToTurn(Index depth) {
    return kThird / roundUp(depth, kLineFloats);
}

/// A block of a with contiguous rows: itself, or else a copy in the workspace.
inline Matrix byRows(const Kernels& kernels, Matrix a, Index rows, Index depth, float* workspace) {
    if (a.columnStep == 1) {
        return a;
    }
    const Index step = roundUp(depth, kLineFloats);
    kernels.transpose(a.data, a.columnStep, depth, rows, workspace + 2 * kThird, step, nullptr,
                      true);
    return {workspace + 2 * kThird, step};
}

} // namespace thaw
