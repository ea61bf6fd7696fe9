#pragma once

#include "core/engine/kernels/cpu.h"

namespace thaw {

inline bool doesAnything(const Finish& finish) {
    return finish.scale != nullptr || finish.addend != nullptr || finish.function != nullptr;
}

/// For the block of the result that begins at that row and column. Its rows lie `step` apart.
inline Finish finishFrom(Finish finish, Index row, Index column, Index step) {
    const auto move = [](const float*& numbers, Index by) {
        numbers = numbers != nullptr ? numbers + by : nullptr;
    };
    move(finish.scale, column);
    move(finish.shift, column);
    move(finish.addend, row * step + column);
    return finish;
}

/// Finishes some rows and columns of a result where they lie.
inline void finishBlock(const Kernels& kernels, const Finish& finish, float* result, Index step,
                        Part rows, Part columns) {
    if (doesAnything(finish)) {
        float* block = result + rows.begin * step + columns.begin;
        kernels.finish(finishFrom(finish, rows.begin, columns.begin, step),
                       {block, step, nullptr, rows.size(), columns.size()}, block, step);
    }
}

} // namespace thaw
