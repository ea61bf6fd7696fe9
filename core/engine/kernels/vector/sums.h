#pragma once

#include "core/engine/kernels/vector/finishing.h"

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

/// Starts to fetch such a row.
template <int Vectors>
THAW_INLINE void fetchRow(const float* row) {
#pragma GCC unroll 8
    for (int line = 0; line < Vectors * kWidth; line += 16) {
        __builtin_prefetch(row + line);
    }
}

/// Writes such a row, whose addend lies at `place`. Adding 0 turns -0 into 0, so that leaving out
/// terms of 0 changes no bit.
template <int Vectors>
THAW_INLINE void finishSums(Vec (&sums)[Vectors], float* c, int last, const Finisher& finisher,
                            Index place) {
    const auto isWhole = [&](int v) { return v + 1 < Vectors || last == kWidth; };
    const auto read = [&](const float* row, int v) {
        return isWhole(v) ? load(row + v * kWidth) : loadFirst(row + v * kWidth, last);
    };
#pragma GCC unroll 12
    for (Vec& sum : sums) {
        sum += 0.0F;
    }
    finisher.apply(sums, read, [&](const float* addend, int v) { return read(addend + place, v); });
#pragma GCC unroll 12
    for (int v = 0; v < Vectors; ++v) {
        isWhole(v) ? store(c + v * kWidth, sums[v]) : storeFirst(c + v * kWidth, sums[v], last);
    }
}

} // namespace thaw::THAW_BUILD
