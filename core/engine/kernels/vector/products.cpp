#include "core/engine/kernels/vector/sums.h"

namespace thaw::THAW_BUILD {

namespace {

// A tile of sums stays in registers: 24 of AVX-512's 32, or 12 of AVX2's 16.
constexpr int kPanelVectors = kWidth == 16 ? 4 : 2;

#define THAW_UNROLL _Pragma("GCC unroll 8")

/// How a is read: by its steps, through tables, or by its steps as pairs of bfloat16.
enum class Reading { Steps, Tables, Pairs };

template <Reading How>
THAW_INLINE Vec addTerm(Vec a, Vec b, Vec sum) {
    if constexpr (How == Reading::Pairs) {
        // Not an intrinsic, which would let the compiler use the extension anywhere in this build.
        asm("vdpbf16ps %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
        return sum;
    }
    return fused(a, b, sum);
}

THAW_INLINE void fetchSome(Fetching& f) {
    for (Index line = 0; line < f.lines && f.count > 0; ++line) {
        __builtin_prefetch(f.first + f.within, 0, 2);
        if ((f.within += 16) >= f.length) {
            f.within = 0;
            f.first += --f.count > 0 ? f.step : 0;
        }
    }
}

/// The rows from `first` on, Rows of them, times the panel. A `Plain` one fills its vectors and has
/// no table for c, which spares a shallow product many branches.
template <int Rows, int Vectors, Reading How, bool Finishes, bool Plain = false>
THAW_INLINE void multiplyTile(const PanelProduct& p, const Finish* finish, Index first) {
    const int last = Plain ? kWidth : static_cast<int>(p.columns) - (Vectors - 1) * kWidth;
    const auto rowOfC = [&](int row) {
        return p.c +
               (!Plain && p.cRows != nullptr ? p.cRows[first + row] : (first + row) * p.cStep);
    };
    const float* a[Rows];
    Vec sums[Rows][Vectors];
    THAW_UNROLL for (int row = 0; row < Rows; ++row) {
        a[row] = p.a + (How == Reading::Tables ? p.aRows[first + row] : (first + row) * p.aRowStep);
        startSums(sums[row], p.accumulate ? rowOfC(row) : p.bias, last);
    }
    if (Finishes && finish->addend != nullptr) {
        THAW_UNROLL for (int row = 0; row < Rows; ++row) {
            fetchRow<Vectors>(finish->addend + (first + row) * p.cStep);
        }
    }
    const float* b = p.b;
    const Index bStep = p.bStep;
    const Index aStep = p.aDepthStep;
    const Offset* depths = p.aDepths;
    for (Index k = 0, stepped = 0; k < p.depth;) {
        Index end = p.depth;
        if (How == Reading::Pairs && p.fetching != nullptr) {
            end = lesser(end, k + Fetching::kEvery);
            fetchSome(*p.fetching);
        }
        for (; k < end; ++k, b += bStep, stepped += aStep) {
            const Index offset = How == Reading::Tables ? depths[k] : stepped;
            Vec panel[Vectors];
            THAW_UNROLL for (int v = 0; v < Vectors; ++v) {
                panel[v] = load(b + v * kWidth);
            }
            THAW_UNROLL for (int row = 0; row < Rows; ++row) {
                const Vec factor = splat(a[row][offset]);
                THAW_UNROLL for (int v = 0; v < Vectors; ++v) {
                    sums[row][v] = addTerm<How>(factor, panel[v], sums[row][v]);
                }
            }
        }
    }
    if constexpr (Finishes) {
        // Else what follows would be worked out ahead, into the registers that the loop needs.
        asm volatile("" : "+r"(finish), "+r"(first));
    }
    const Finisher finisher(Finishes ? *finish : Finish());
    THAW_UNROLL for (int row = 0; row < Rows; ++row) {
        finishSums(sums[row], Finishes ? p.c + (first + row) * p.cStep : rowOfC(row), last,
                   finisher, (first + row) * p.cStep);
    }
}

template <int Vectors, Reading How, bool Finishes>
THAW_KERNEL __attribute__((noinline)) void multiplyRows(const PanelProduct& given) {
    const PanelProduct p = given; // A copy cannot alias c, so its fields stay in registers.
    constexpr int kRows = Vectors == kPanelVectors ? 6 : 8;
    Index row = 0;
    // Eight rows go faster as two tiles of four than as six and two.
    const Index end = p.rows - (kRows == 6 && p.rows % 6 == 2 && p.rows >= 8 ? 8 : p.rows % kRows);
    if (p.columns == Vectors * kWidth && p.cRows == nullptr) {
        for (; row < end; row += kRows) {
            multiplyTile<kRows, Vectors, How, Finishes, true>(p, &given.finish, row);
        }
    }
    for (; row < end; row += kRows) {
        multiplyTile<kRows, Vectors, How, Finishes>(p, &given.finish, row);
    }
    for (; row + 4 <= p.rows; row += 4) {
        multiplyTile<4, Vectors, How, Finishes>(p, &given.finish, row);
    }
    if (row + 2 <= p.rows) {
        multiplyTile<2, Vectors, How, Finishes>(p, &given.finish, row);
        row += 2;
    }
    if (row < p.rows) {
        multiplyTile<1, Vectors, How, Finishes>(p, &given.finish, row);
    }
}

template <Reading How, int Vectors = kPanelVectors>
void multiplyPanel(const PanelProduct& p) {
    if constexpr (Vectors > 1) {
        if (p.columns <= (Vectors - 1) * kWidth) {
            multiplyPanel<How, Vectors - 1>(p);
            return;
        }
    }
    if (const Finisher finisher(p.finish); finisher.doesAnything()) {
        multiplyRows<Vectors, How, true>(p);
        finisher.rest(p.c, p.cStep, p.rows, p.columns);
    } else {
        multiplyRows<Vectors, How, false>(p);
    }
}

} // namespace

void addProductKernels(Kernels& kernels) {
    kernels.panelWidth = kPanelVectors * kWidth;
    kernels.multiplyPanel = [](const PanelProduct& p) {
        p.aRows != nullptr ? multiplyPanel<Reading::Tables>(p) : multiplyPanel<Reading::Steps>(p);
    };
#if defined(__AVX512F__)
    if (__builtin_cpu_supports("avx512bf16")) {
        kernels.multiplyPairs = multiplyPanel<Reading::Pairs>;
    }
#endif
}

} // namespace thaw::THAW_BUILD
