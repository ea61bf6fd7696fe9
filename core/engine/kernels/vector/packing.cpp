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

/// One of the three vectors in which the numbers of three rows take turns.
template <int Number>
struct Colours {
    static constexpr int place(int i) { return (Number * kWidth + i) / 3; }
    static constexpr int row(int i) { return (Number * kWidth + i) % 3; }

    struct First {
        static constexpr int lane(int i) { return place(i) + (row(i) == 1 ? kWidth : 0); }
    };
    struct Third {
        static constexpr int lane(int i) { return row(i) == 2 ? place(i) + kWidth : i; }
    };

    static THAW_INLINE void put(Vec red, Vec green, Vec blue, float* to) {
        store(to + Number * kWidth, pick<Third>(pick<First>(red, green), blue));
    }
};

THAW_KERNEL void transpose(const float* from, Index fromStep, Index rows, Index columns, float* to,
                           Index toStep, const Offset* toRows, bool pad) {
    // The three planes of a picture would fill little of a square.
    for (; rows == 3 && toStep == 3 && toRows == nullptr && !pad && columns >= kWidth;
         columns -= kWidth, from += kWidth, to += 3 * kWidth) {
        const Vec red = load(from);
        const Vec green = load(from + fromStep);
        const Vec blue = load(from + 2 * fromStep);
        Colours<0>::put(red, green, blue, to);
        Colours<1>::put(red, green, blue, to);
        Colours<2>::put(red, green, blue, to);
    }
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

#if defined(__AVX512F__)

/// The numbers of `first` and then those of `second`, as bfloat16.
THAW_INLINE __m512i rounded(Vec first, Vec second) {
    __m512i halves{};
    asm("vcvtne2ps2bf16 %1, %2, %0" : "=v"(halves) : "v"(first), "v"(second));
    return halves;
}

THAW_INLINE const float* rowOf(const Rows& rows, Index row) {
    return rows.first + (rows.places != nullptr ? rows.places[row] : row * rows.step);
}

THAW_KERNEL void pairColumns(const Rows& given, float* to, Index toStep, Index start) {
    const Rows from = given;
    const Index whole = from.columns & -(2 * kWidth);
    const auto rest = static_cast<__mmask32>((1U << (from.columns - whole)) - 1);
    for (Index row = 0; row < from.count; ++row) {
        const float* x = rowOf(from, row);
        auto* halves = reinterpret_cast<std::uint16_t*>(to + row * toStep) + start;
        for (Index i = 0; i < whole; i += 2 * kWidth) {
            _mm512_storeu_si512(halves + i, rounded(load(x + i), load(x + i + kWidth)));
        }
        if (rest != 0) {
            const Vec low = _mm512_maskz_loadu_ps(static_cast<__mmask16>(rest), x + whole);
            const Vec high =
                _mm512_maskz_loadu_ps(static_cast<__mmask16>(rest >> kWidth), x + whole + kWidth);
            _mm512_mask_storeu_epi16(halves + whole, rest, rounded(low, high));
        }
    }
}

THAW_KERNEL void pairRows(const Rows& given, float* to, Index toStep) {
    const Rows from = given;
    const auto inTurns = reinterpret_cast<__m512i>(laneNumbers() | (laneNumbers() + kWidth) << 16);
    for (Index row = 0; row < from.count; row += 2, to += toStep) {
        const float* upper = rowOf(from, row);
        const float* lower = row + 1 < from.count ? rowOf(from, row + 1) : nullptr;
        sweep(from.columns, [&](auto at) {
            const __m512i both = rounded(at(upper), lower != nullptr ? at(lower) : Vec{});
            _mm512_storeu_si512(to + at.index, _mm512_permutexvar_epi16(inTurns, both));
        });
    }
}

#endif

} // namespace

void addPackingKernels(Kernels& kernels) {
    kernels.copyPadded = copyPadded;
    kernels.transpose = transpose;
#if defined(__AVX512F__)
    if (kernels.multiplyPairs != nullptr) {
        kernels.pairColumns = pairColumns;
        kernels.pairRows = pairRows;
    }
#endif
}

} // namespace thaw::THAW_BUILD
