#pragma once

// What the plain and the sparse product share in cutting their work to the caches' sizes.

#include "core/engine/kernels/product.h"

namespace thaw {

/// The thirds of a part's workspace hold a piece of b, the places of a's zeros, and a block of a.
constexpr Index kThird = Cpu::kWorkspace / 3;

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
