#include "core/engine/kernels/vector/sums.h"

namespace thaw::THAW_BUILD {

namespace {

// Every multiply-add loads its own vector of b here, so a chunk of the strip must stay in the
// nearest cache: 24 or 32 KiB.
constexpr Index kChunk = StripProduct::kChunkDepth;
constexpr int kStripVectors = kWidth == 16 ? 8 : 12;

THAW_INLINE std::uint64_t nonZeroLanes(Vec v) {
#if defined(__AVX512F__)
    return _mm512_cmp_ps_mask(v, Vec{}, _CMP_NEQ_UQ);
#else
    return _mm256_movemask_ps(reinterpret_cast<Vec>(v != 0.0F));
#endif
}

THAW_KERNEL void findNonZeros(const float* a, Index step, Index rows, Index depth,
                              std::uint64_t* bits) {
    for (Index row = 0; row < rows; ++row, a += step) {
        for (Index k = 0; k < depth; k += kChunk) {
            std::uint64_t found = 0;
            const auto find = [&](auto at) { found |= nonZeroLanes(at(a + k)) << at.index; };
            k + kChunk <= depth ? sweep(kChunk, find) : sweep(depth - k, find);
            bits[k / kChunk * rows + row] = found;
        }
    }
}

template <int Vectors>
THAW_KERNEL __attribute__((noinline)) void multiplyStripRows(const StripProduct& given) {
    constexpr Index kLine = 16;
    const StripProduct p = given;
    const Finisher finisher(p.finish);
    const int last = static_cast<int>(p.columns) - (Vectors - 1) * kWidth;
    for (Index row = 0; row < p.rows; ++row) {
        const float* a = p.a + row * p.aStep;
        float* c = p.c + row * p.cStep;
#pragma GCC unroll 4
        for (Index at = 0; at < kChunk; at += kLine) {
            __builtin_prefetch(a + p.aStep + at);
        }
        for (Index at = 0; row < p.ahead.count && at < p.ahead.length; at += kLine) {
            __builtin_prefetch(p.ahead.first + row * p.ahead.step + at, 0, 2);
        }
        if (p.finish.addend != nullptr) {
            fetchRow<Vectors>(p.finish.addend + (row + 2) * p.cStep);
        }
        Vec sums[Vectors];
        startSums(sums, p.accumulate ? c : p.bias, last);
        for (std::uint64_t bits = p.nonZeros[row]; bits != 0; bits &= bits - 1) {
            const Index k = __builtin_ctzll(bits);
            const Vec factor = splat(a[k]);
            const float* b = p.b + k * Vectors * kWidth;
#pragma GCC unroll 12
            for (int v = 0; v < Vectors; ++v) {
                sums[v] = fused(factor, load(b + v * kWidth), sums[v]);
            }
        }
        finishSums(sums, c, last, finisher, row * p.cStep);
    }
    finisher.rest(p.c, p.cStep, p.rows, p.columns);
}

template <int Vectors = kStripVectors>
void multiplyStrip(const StripProduct& p) {
    if constexpr (Vectors > 1) {
        if (p.columns <= (Vectors - 1) * kWidth) {
            multiplyStrip<Vectors - 1>(p);
            return;
        }
    }
    multiplyStripRows<Vectors>(p);
}

} // namespace

void addSparseProductKernels(Kernels& kernels) {
    kernels.stripWidth = kStripVectors * kWidth;
    kernels.leastZeros = kWidth == 16 ? 0.4 : 0.3;
    kernels.multiplyStrip = multiplyStrip<>;
    kernels.findNonZeros = findNonZeros;
}

} // namespace thaw::THAW_BUILD
