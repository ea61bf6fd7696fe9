#include "core/engine/kernels/vector/shuffles.h"

namespace thaw::THAW_BUILD {

namespace {

THAW_KERNEL void copyPadded(const float* from, Index fromStep, Index rows, Index columns, float* to,
                            Index toStep) {
    for (Index row = 0; row < rows; ++row, from += fromStep, to += toStep) {
        sweep(columns, [&](auto at) { store(to + at.index, at(from)); });
    }
}

/// Transposes a square by swapping ever larger blocks across its diagonal.
template <int Size = 1>
THAW_INLINE void transposeSquare(Vec (&square)[kWidth]) {
#pragma GCC unroll 16
    for (int row = 0; row < kWidth; ++row) {
        if ((row & Size) == 0) {
            const Vec upper = square[row];
            square[row] = pick<Blocks<Size, 0>>(upper, square[row | Size]);
            square[row | Size] = pick<Blocks<Size, 1>>(upper, square[row | Size]);
        }
    }
    if constexpr (2 * Size < kWidth) {
        transposeSquare<2 * Size>(square);
    }
}

THAW_KERNEL void transpose(const float* from, Index fromStep, Index rows, Index columns, float* to,
                           Index toStep, const Offset* toRows, bool pad) {
    for (Index row = 0; row < rows; row += kWidth) {
        const auto height = static_cast<int>(lesser(kWidth, rows - row));
        sweep(columns, [&](auto at) {
            Vec square[kWidth];
#pragma GCC unroll 16
            for (int i = 0; i < kWidth; ++i) {
                square[i] = i < height ? at(from + (row + i) * fromStep) : Vec{};
            }
            transposeSquare(square);
#pragma GCC unroll 16
            for (int i = 0; i < kWidth; ++i) {
                const Index column = at.index + i;
                if (column >= columns) {
                    break;
                }
                float* target = to + (toRows != nullptr ? toRows[column] : column) * toStep + row;
                if (pad || height == kWidth) {
                    store(target, square[i]);
                } else {
                    storeFirst(target, square[i], height);
                }
            }
        });
    }
}

} // namespace

void addPackingKernels(Kernels& kernels) {
    kernels.copyPadded = copyPadded;
    kernels.transpose = transpose;
}

} // namespace thaw::THAW_BUILD
