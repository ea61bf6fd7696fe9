#include "core/engine/kernels/vector/functions.h"
#include "core/engine/kernels/vector/shuffles.h"

namespace thaw::THAW_BUILD {

namespace {

/// The places of the two vectors that hold the complex numbers at `at`.
THAW_INLINE Whole halfOf(Whole at, int half) {
    return {2 * at.index + half * kWidth};
}

THAW_INLINE Tail halfOf(Tail at, int half) {
    const int left = 2 * at.count - half * kWidth;
    return {2 * at.index + half * kWidth, static_cast<int>(lesser(kWidth, left < 0 ? 0 : left))};
}

template <typename At>
THAW_INLINE Vec dotOfPairs(At at, const float* a, const float* b) {
    const Vec low = halfOf(at, 0)(a) * halfOf(at, 0)(b);
    const Vec high = halfOf(at, 1)(a) * halfOf(at, 1)(b);
    return pick<Unzip<0>>(low, high) + pick<Unzip<1>>(low, high);
}

THAW_KERNEL void logMagnitude(const float* pairs, float* out, Index count) {
    sweep(count, [&](auto at) { at.put(out, logOnePlus(root(dotOfPairs(at, pairs, pairs)))); });
}

THAW_KERNEL void dotPairs(const float* a, const float* b, float* out, Index count) {
    sweep(count, [&](auto at) { at.put(out, dotOfPairs(at, a, b)); });
}

THAW_KERNEL void scalePairs(const float* pairs, const float* factors, float* out, Index count) {
    sweep(count, [&](auto at) {
        const Vec factor = at(factors);
        halfOf(at, 0).put(out, halfOf(at, 0)(pairs) * pick<Zip<0>>(factor, factor));
        halfOf(at, 1).put(out, halfOf(at, 1)(pairs) * pick<Zip<1>>(factor, factor));
    });
}

} // namespace

void addSpectrumKernels(Kernels& kernels) {
    kernels.logMagnitude = logMagnitude;
    kernels.dotPairs = dotPairs;
    kernels.scalePairs = scalePairs;
}

} // namespace thaw::THAW_BUILD
