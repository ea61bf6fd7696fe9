#include "core/kernels/vector/sums.h"

namespace thaw::THAW_BUILD {

namespace {

// Every multiply-add loads its own vector of b here, so a chunk of the strip must stay in the
// nearest cache: 24 or 32 KiB.
constexpr Index kChunk = 64;
constexpr int kStripVectors = kWidth == 16 ? 8 : 12;

THAW_INLINE std::uint64_t nonZeroLanes(Vec v) {
#if defined(__AVX512F__)
    return _mm512_cmp_ps_mask(v, Vec{}, _CMP_NEQ_UQ);
#elif defined(__AVX2__)
    return _mm256_movemask_ps(reinterpret_cast<Vec>(v != 0.0F));
#elif defined(__SSE2__)
    return _mm_movemask_ps(reinterpret_cast<Vec>(v != 0.0F));
#else
    return (v[0] != 0 ? 1 : 0) | (v[1] != 0 ? 2 : 0) | (v[2] != 0 ? 4 : 0) | (v[3] != 0 ? 8 : 0);
#endif
}

THAW_INLINE std::uint64_t nonZeros(const float* a, Index count) {
    std::uint64_t bits = 0;
    sweep(count, [&](auto at) { bits |= nonZeroLanes(at(a)) << at.index; });
    return bits;
}

template <int Vectors>
THAW_KERNEL __attribute__((noinline)) void multiplyStripRows(const PanelProduct& given) {
    const PanelProduct p = given;
    const int last = static_cast<int>(p.columns) - (Vectors - 1) * kWidth;
    for (Index k = 0; k < p.depth; k += kChunk) {
        const Index depth = lesser(kChunk, p.depth - k);
        const float* b = p.b + k * Vectors * kWidth;
        const bool relu = p.relu && k + depth == p.depth;
        // A row's zeros are found a row ahead, so that the end of its loop is known early.
        std::uint64_t next = nonZeros(p.a + k, depth);
        for (Index row = 0; row < p.rows; ++row) {
            const float* a = p.a + row * p.aRowStep + k;
            float* c = p.c + row * p.cStep;
            std::uint64_t bits = next;
            next = row + 1 < p.rows ? nonZeros(a + p.aRowStep, depth) : 0;
            Vec sums[Vectors];
            startSums(sums, p.accumulate || k > 0 ? c : p.bias, last);
            for (; bits != 0; bits &= bits - 1) {
                const Index i = __builtin_ctzll(bits);
                const Vec factor = splat(a[i]);
                const float* strip = b + i * Vectors * kWidth;
#pragma GCC unroll 12
                for (int v = 0; v < Vectors; ++v) {
                    sums[v] = fused(factor, load(strip + v * kWidth), sums[v]);
                }
            }
            finishSums(sums, c, last, relu);
        }
    }
}

template <int Vectors = kStripVectors>
void multiplyStrip(const PanelProduct& p) {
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
    kernels.multiplyStrip = multiplyStrip<>;
}

} // namespace thaw::THAW_BUILD
