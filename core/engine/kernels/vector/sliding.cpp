#include "core/engine/kernels/vector/finishing.h"

namespace thaw::THAW_BUILD {

namespace {

#define THAW_UNROLL_RUN _Pragma("GCC unroll 24")

/// A run of results whose sums stay in registers, and the pixels of a source that reach it.
template <int Kernel, int Stride, bool Transposed>
struct Run {
    static constexpr int kKernel = Kernel;
    static constexpr bool kTransposed = Transposed;
    /// Common images are a multiple of 7 wide. A transposed run must keep its phase.
    static constexpr int kLength = Transposed && Stride == 2 ? 8 : 7;
    static constexpr int kFirst = Transposed ? -((Kernel - 1) / Stride) : 0;
    static constexpr int kEnd =
        Transposed ? (kLength - 1) / Stride + 1 : (kLength - 1) * Stride + Kernel;

    /// The result that a tap joins to a pixel, or -1.
    static constexpr int resultOf(int pixel, int tap) {
        const int result = Transposed ? pixel * Stride + tap : (pixel - tap) / Stride;
        return (Transposed || (pixel - tap) % Stride == 0) && result >= 0 && result < kLength
                   ? result
                   : -1;
    }

    Index start = 0;  ///< Among the results. It may be -1.
    Index source = 0; ///< Where pixel 0 lies in a source.

    /// Calls use(pixel's numbers, tap, result) for all that the taps join.
    template <bool Inside, typename At, typename Use>
    THAW_INLINE void forEachTerm(const SlidingRow& row, const float* pixels, At at, Use use) const {
        pixels += (source + kFirst) * row.channels;
        THAW_UNROLL_RUN for (int pixel = kFirst; pixel < kEnd; ++pixel, pixels += row.channels) {
            if (Inside || (source + pixel >= 0 && source + pixel < row.sourceWidth)) {
                const Vec x = at(pixels);
                THAW_UNROLL_RUN for (int tap = 0; tap < Kernel; ++tap) {
                    if (resultOf(pixel, tap) >= 0) {
                        use(x, tap, resultOf(pixel, tap));
                    }
                }
            }
        }
    }

    /// Calls use(source, where its taps lie) for each turn. The lanes of `results` are those of
    /// the source's channels meanwhile.
    template <typename Use>
    static THAW_INLINE void forEachSource(const SlidingRow& row, Vec (&results)[kLength], Use use) {
        const Index turns = Kernel == 3 ? row.turns : 1;
        for (Index turn = 0; turn < turns; ++turn) {
            for (Index i = 0; i < row.count; ++i) {
                use(row.sources[i].pixels, turn * row.turnStep + row.sources[i].taps);
            }
            if (turns > 1) {
                const auto bits = static_cast<int>((turn ^ (turn + 1)) & (turns - 1));
                THAW_UNROLL_RUN for (Vec& result : results) {
                    result = swapLanes(result, bits);
                }
            }
        }
    }

    THAW_INLINE bool has(const SlidingRow& row, int result) const {
        return start + result >= 0 && start + result < row.width;
    }
};

template <bool Value>
struct Known {
    static constexpr bool kValue = Value;
};

/// Calls body(run, whether it keeps within both images, at) for each run and vector of channels.
template <int Kernel, int Stride, bool Transposed, typename Body>
THAW_KERNEL __attribute__((noinline)) void sweepRuns(const SlidingRow row, Body body) {
    using Own = Run<Kernel, Stride, Transposed>;
    for (Index start = Transposed ? -(row.before % Stride) : 0; start < row.width;
         start += Own::kLength) {
        const Own run{start,
                      Transposed ? (start + row.before) / Stride : start * Stride - row.before};
        if (run.has(row, 0) && run.has(row, Own::kLength - 1) && run.source + Own::kFirst >= 0 &&
            run.source + Own::kEnd <= row.sourceWidth) {
            sweep(row.channels, [&](auto at) { body(row, run, Known<true>{}, at); });
        } else {
            sweep(row.channels, [&](auto at) { body(row, run, Known<false>{}, at); });
        }
    }
}

template <bool Transposed, int Kernel = 7, typename Body>
void sweepRunsOf(const SlidingRow& row, Body body) {
    if constexpr (Kernel > 3) {
        if (row.kernel < Kernel) {
            sweepRunsOf<Transposed, Kernel - 2>(row, body);
            return;
        }
    }
    row.stride == 1 ? sweepRuns<Kernel, 1, Transposed>(row, body)
                    : sweepRuns<Kernel, 2, Transposed>(row, body);
}

void slide(const SlidingRow& given, const float* weights, const float* bias, const Finish& finish,
           float* y) {
    const Finisher finisher(finish);
    const auto body = [=]<typename Own, typename Inside>(const SlidingRow& row, Own run, Inside,
                                                         auto at) {
        Vec sums[Own::kLength];
        THAW_UNROLL_RUN for (Vec& sum : sums) {
            sum = bias != nullptr ? at(bias) : Vec{};
        }
        Own::forEachSource(row, sums, [&](const float* pixels, Index first) {
            Vec taps[Own::kKernel];
            THAW_UNROLL_RUN for (int tap = 0; tap < Own::kKernel; ++tap) {
                taps[tap] = at(weights + first + tap * row.channels);
            }
            run.template forEachTerm<Inside::kValue>(
                row, pixels, at, [&](Vec x, int tap, int result) {
                    sums[result] = fused(x, taps[tap], sums[result]);
                });
        });
        if constexpr (!Own::kTransposed) {
            finisher.apply(
                sums, [&](const float* numbers, int /*result*/) { return at(numbers); },
                [&](const float* addend, int result) {
                    return Inside::kValue || run.has(row, result)
                               ? at(addend + (run.start + result) * row.channels)
                               : Vec{};
                });
        }
        THAW_UNROLL_RUN for (int result = 0; result < Own::kLength; ++result) {
            if (Inside::kValue || run.has(row, result)) {
                at.put(y + (run.start + result) * row.channels, sums[result]);
            }
        }
    };
    given.transposed ? sweepRunsOf<true>(given, body) : sweepRunsOf<false>(given, body);
    finisher.rest(y, 0, 1, given.width * given.channels);
}

void slideBack(const SlidingRow& given, const float* dy, float* sums) {
    sweepRunsOf<false>(
        given, [=]<typename Own, typename Inside>(const SlidingRow& row, Own run, Inside, auto at) {
            Vec gradients[Own::kLength];
            THAW_UNROLL_RUN for (int result = 0; result < Own::kLength; ++result) {
                gradients[result] = Inside::kValue || run.has(row, result)
                                        ? at(dy + (run.start + result) * row.channels)
                                        : Vec{};
            }
            Own::forEachSource(row, gradients, [&](const float* pixels, Index first) {
                float* own = sums + first;
                Vec taps[Own::kKernel];
                THAW_UNROLL_RUN for (int tap = 0; tap < Own::kKernel; ++tap) {
                    taps[tap] = at(own + tap * row.channels);
                }
                run.template forEachTerm<Inside::kValue>(
                    row, pixels, at, [&](Vec x, int tap, int result) {
                        taps[tap] = fused(x, gradients[result], taps[tap]);
                    });
                THAW_UNROLL_RUN for (int tap = 0; tap < Own::kKernel; ++tap) {
                    at.put(own + tap * row.channels, taps[tap]);
                }
            });
        });
}

} // namespace

void addSlidingKernels(Kernels& kernels) {
    kernels.slide = slide;
    kernels.slideBack = slideBack;
}

} // namespace thaw::THAW_BUILD
