#include "core/engine/kernels/vector/functions.h"

namespace thaw::THAW_BUILD {

namespace {

/// Sums what `add` makes of each vector. Floats carry a block, and a double the blocks' sums.
template <typename Add>
THAW_INLINE double blockSum(Index count, Add add) {
    constexpr Index kChains = 4;
    constexpr Index kBlock = 4096;
    double total = 0;
    for (Index start = 0; start < count; start += kBlock) {
        const Index end = lesser(count, start + kBlock);
        Vec sums[kChains] = {};
        Index index = start;
        for (; index + kChains * kWidth <= end; index += kChains * kWidth) {
#pragma GCC unroll 4
            for (Index chain = 0; chain < kChains; ++chain) {
                sums[chain] = add(Whole{index + chain * kWidth}, sums[chain]);
            }
        }
        for (; index < end; index += kWidth) {
            sums[0] = add(Tail{index, static_cast<int>(lesser(kWidth, end - index))}, sums[0]);
        }
        total += sumOfLanes((sums[0] + sums[1]) + (sums[2] + sums[3]));
    }
    return total;
}

THAW_KERNEL double sum(const float* x, Index count) {
    return blockSum(count, [&](auto at, Vec sums) { return sums + at(x); });
}

THAW_KERNEL double dot(const float* a, const float* b, Index count) {
    return blockSum(count, [&](auto at, Vec sums) { return fused(at(a), at(b), sums); });
}

THAW_KERNEL void columnSums(const float* x, Index rows, Index columns, Index step, float* sums) {
    constexpr Index kBlock = 16;
    sweep(columns, [&](auto at) { at.put(sums, Vec{}); });
    for (Index start = 0; start < rows; start += kBlock) {
        const Index end = lesser(rows, start + kBlock);
        sweep(columns, [&](auto at) {
            Vec block{};
            for (Index row = start; row < end; ++row) {
                block += at(x + row * step);
            }
            at.put(sums, at(sums) + block);
        });
    }
}

THAW_KERNEL float softmax(const float* x, float* y, Index count) {
    const Vec lowest = splat(-__builtin_inff());
    Vec largest = lowest;
    sweep(count, [&](auto at) { largest = larger(at.within(at(x), lowest), largest); });
    const float peak = foldLanes(largest, [](Vec a, Vec b) { return larger(a, b); });
    Vec sums{};
    sweep(count, [&](auto at) {
        const Vec power = at.within(exponential(at(x) - peak), Vec{});
        at.put(y, power);
        sums += power;
    });
    const float total = sumOfLanes(sums);
    const float inverse = 1 / total;
    sweep(count, [&](auto at) { at.put(y, at(y) * inverse); });
    return peak + __builtin_logf(total);
}

THAW_KERNEL void softmaxBack(const float* y, const float* dy, float* dx, Index count) {
    const auto mean = static_cast<float>(dot(y, dy, count));
    sweep(count, [&](auto at) { at.put(dx, at(y) * (at(dy) - mean)); });
}

} // namespace

void addReductionKernels(Kernels& kernels) {
    kernels.sum = sum;
    kernels.dot = dot;
    kernels.columnSums = columnSums;
    kernels.softmax = softmax;
    kernels.softmaxBack = softmaxBack;
}

} // namespace thaw::THAW_BUILD
