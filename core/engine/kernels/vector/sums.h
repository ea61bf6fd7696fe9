#pragma once

#include "core/engine/kernels/vector/vec.h"

namespace thaw::THAW_BUILD {

/// Starts a row of a product from `start`, or from zero if that is null. Its last vector has `last`
/// lanes.
template <int Vectors>
THAW_INLINE void startSums(Vec (&sums)[Vectors], const float* start, int last) {
#pragma GCC unroll 12
    for (int v = 0; v < Vectors; ++v) {
        if (start == nullptr) {
            sums[v] = Vec{};
        } else if (v + 1 < Vectors || last == kWidth) {
            sums[v] = load(start + v * kWidth);
        } else {
            sums[v] = loadFirst(start + v * kWidth, last);
        }
    }
}

/// Writes such a row. Adding 0 turns -0 into 0, so that leaving out terms of 0 changes no bit.
template <int Vectors>
THAW_INLINE void finishSums(const Vec (&sums)[Vectors], float* c, int last) {
#pragma GCC unroll 12
    for (int v = 0; v < Vectors; ++v) {
        const Vec result = sums[v] + 0.0F;
        if (v + 1 < Vectors || last == kWidth) {
            store(c + v * kWidth, result);
        } else {
            storeFirst(c + v * kWidth, result, last);
        }
    }
}

} // namespace thaw::THAW_BUILD
