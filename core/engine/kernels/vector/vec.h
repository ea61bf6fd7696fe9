#pragma once

#include "core/engine/kernels/kernels.h"

#include <immintrin.h>

namespace thaw::THAW_BUILD {

#if defined(__AVX512F__)
constexpr int kWidth = 16;
#else
constexpr int kWidth = 8;
#endif

using Vec = float __attribute__((vector_size(kWidth * sizeof(float))));
using IntVec = int __attribute__((vector_size(kWidth * sizeof(int))));

#define THAW_INLINE inline __attribute__((always_inline))

THAW_INLINE Vec splat(float x) {
    return x - Vec{};
}

/// 0, 1, 2...
THAW_INLINE IntVec laneNumbers() {
    IntVec numbers{};
#pragma GCC unroll 16
    for (int lane = 0; lane < kWidth; ++lane) {
        numbers[lane] = lane;
    }
    return numbers;
}

THAW_INLINE Vec load(const float* from) {
    Vec v;
    __builtin_memcpy(&v, from, sizeof v);
    return v;
}

THAW_INLINE void store(float* to, Vec v) {
    __builtin_memcpy(to, &v, sizeof v);
}

/// The first `count` lanes; the rest are zero.
THAW_INLINE Vec loadFirst(const float* from, int count) {
#if defined(__AVX512F__)
    return _mm512_maskz_loadu_ps(static_cast<__mmask16>((1U << count) - 1), from);
#else
    return _mm256_maskload_ps(from, reinterpret_cast<__m256i>(laneNumbers() < count));
#endif
}

THAW_INLINE void storeFirst(float* to, Vec v, int count) {
#if defined(__AVX512F__)
    _mm512_mask_storeu_ps(to, static_cast<__mmask16>((1U << count) - 1), v);
#else
    if (count == kWidth) {
        store(to, v);
    } else {
        _mm256_maskstore_ps(to, reinterpret_cast<__m256i>(laneNumbers() < count), v);
    }
#endif
}

/// a * b + c, rounded once.
THAW_INLINE Vec fused(Vec a, Vec b, Vec c) {
#if defined(__AVX512F__)
    return _mm512_fmadd_ps(a, b, c);
#else
    return _mm256_fmadd_ps(a, b, c);
#endif
}

THAW_INLINE Vec root(Vec x) {
#if defined(__AVX512F__)
    return _mm512_sqrt_ps(x);
#else
    return _mm256_sqrt_ps(x);
#endif
}

/// Both give `b` if either is not a number.
THAW_INLINE Vec larger(Vec a, Vec b) {
#if defined(__AVX512F__)
    return _mm512_max_ps(a, b);
#else
    return _mm256_max_ps(a, b);
#endif
}

THAW_INLINE Vec smaller(Vec a, Vec b) {
#if defined(__AVX512F__)
    return _mm512_min_ps(a, b);
#else
    return _mm256_min_ps(a, b);
#endif
}

/// Lets a not-a-number through, so that a run that diverges is seen to.
THAW_INLINE Vec rectify(Vec x) {
    return larger(Vec{}, x);
}

/// Lane i gets the number of lane i ^ bits.
THAW_INLINE Vec swapLanes(Vec v, int bits) {
#if defined(__AVX512F__)
    return _mm512_permutexvar_ps(reinterpret_cast<__m512i>(laneNumbers() ^ bits), v);
#else
    return _mm256_permutevar8x32_ps(v, reinterpret_cast<__m256i>(laneNumbers() ^ bits));
#endif
}

/// Folds the lanes into one, pairwise.
template <typename Combine>
THAW_INLINE float foldLanes(Vec v, Combine combine) {
#pragma GCC unroll 4
    for (int half = kWidth / 2; half > 0; half /= 2) {
        v = combine(v, swapLanes(v, half));
    }
    return v[0];
}

THAW_INLINE float sumOfLanes(Vec v) {
    return foldLanes(v, [](Vec a, Vec b) { return a + b; });
}

THAW_INLINE Index lesser(Index a, Index b) {
    return a < b ? a : b;
}

/// The place of one whole vector in each of several parallel arrays.
struct Whole {
    Index index;

    THAW_INLINE Vec operator()(const float* array) const { return load(array + index); }
    THAW_INLINE void put(float* array, Vec v) const { store(array + index, v); }
    /// `v`, with `filler` in the lanes past the arrays' end.
    static THAW_INLINE Vec within(Vec v, Vec /*filler*/) { return v; }
};

/// The same for the last few numbers.
struct Tail {
    Index index;
    int count;

    THAW_INLINE Vec operator()(const float* array) const { return loadFirst(array + index, count); }
    THAW_INLINE void put(float* array, Vec v) const { storeFirst(array + index, v, count); }
    THAW_INLINE Vec within(Vec v, Vec filler) const { return laneNumbers() < count ? v : filler; }
};

/// Calls `body` with each Whole and the Tail of `count` numbers. The tail takes the same vector
/// instructions as the rest, so a number's result does not depend on its place.
template <typename Body>
THAW_INLINE void sweep(Index count, Body body) {
    Index index = 0;
    for (; index + kWidth <= count; index += kWidth) {
        body(Whole{index});
    }
    if (index < count) {
        body(Tail{index, static_cast<int>(count - index)});
    }
}

/// Marks a kernel whose helpers and lambdas are all to be inlined.
#define THAW_KERNEL __attribute__((flatten))

void addProductKernels(Kernels& kernels);
void addSparseProductKernels(Kernels& kernels);
void addPackingKernels(Kernels& kernels);
void addDepthwiseKernels(Kernels& kernels);
void addSlidingKernels(Kernels& kernels);
void addTileKernels(Kernels& kernels);
void addPointwiseKernels(Kernels& kernels);
void addReductionKernels(Kernels& kernels);
void addNormKernels(Kernels& kernels);
void addPoolKernels(Kernels& kernels);
void addCellKernels(Kernels& kernels);
void addSpectrumKernels(Kernels& kernels);
void addUpdateKernels(Kernels& kernels);

} // namespace thaw::THAW_BUILD
