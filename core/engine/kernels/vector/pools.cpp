#include "core/engine/kernels/vector/vec.h"

namespace thaw::THAW_BUILD {

namespace {

/// Calls body(at, output, pixels, count) for each output pixel's channels. The commonest window has
/// a constant count, so that the loop over it is unrolled.
template <typename Body>
THAW_INLINE void sweepWindows(const PixelWindows& given, Body body) {
    const PixelWindows windows = given;
    for (Index output = 0; output < windows.outputs; ++output) {
        const Offset* pixels = windows.pixels + windows.starts[output];
        const int count = windows.starts[output + 1] - windows.starts[output];
        if (count == 4) {
            const Offset four[] = {pixels[0], pixels[1], pixels[2], pixels[3]};
            sweep(windows.channels, [&](auto at) { body(at, output, four, 4); });
        } else {
            sweep(windows.channels, [&](auto at) { body(at, output, pixels, count); });
        }
    }
}

template <bool Winners>
THAW_KERNEL void findMaxima(const PixelWindows& windows, const float* x, float* y, float* winners) {
    const Index channels = windows.channels;
    sweepWindows(windows, [&](auto at, Index output, const Offset* pixels, int count) {
        Vec best = at(x + pixels[0]);
        Vec winner{};
        IntVec broken{}; // Its bits make a NaN, which wins.
        for (int i = 1; i < count; ++i) {
            const Vec pixel = at(x + pixels[i]);
            if constexpr (Winners) {
                winner = pixel > best ? splat(static_cast<float>(i)) : winner;
            }
            best = larger(pixel, best);
            broken |= pixel != pixel; // NOLINT(misc-redundant-expression)
        }
        at.put(y + output * channels,
               reinterpret_cast<Vec>(reinterpret_cast<IntVec>(best) | broken));
        if constexpr (Winners) {
            at.put(winners + output * channels, winner);
        }
    });
}

void maxPool(const PixelWindows& windows, const float* x, float* y, float* winners) {
    (winners != nullptr ? findMaxima<true> : findMaxima<false>)(windows, x, y, winners);
}

THAW_KERNEL void averagePool(const PixelWindows& windows, const float* x, float* y) {
    sweepWindows(windows, [&](auto at, Index output, const Offset* pixels, int count) {
        Vec total{};
        for (int i = 0; i < count; ++i) {
            total += at(x + pixels[i]);
        }
        at.put(y + output * windows.channels, total * windows.factors[output]);
    });
}

THAW_KERNEL void poolBack(const PixelWindows& windows, const float* dy, const float* winners,
                          float* dx) {
    const Index channels = windows.channels;
    const bool tiled = windows.tiled;
    if (!tiled) {
        __builtin_memset(dx, 0, windows.inputs * channels * sizeof(float));
    }
    const auto spread = [&](auto share) {
        sweepWindows(windows, [&](auto at, Index output, const Offset* pixels, int count) {
            const auto shareAt = share(at, output);
            Vec place{};
            for (int i = 0; i < count; ++i, place += 1.0F) {
                at.put(dx + pixels[i],
                       tiled ? shareAt(place) : at(dx + pixels[i]) + shareAt(place));
            }
        });
    };
    if (winners != nullptr) {
        spread([&](auto at, Index output) {
            return [g = at(dy + output * channels), winner = at(winners + output * channels)](
                       Vec place) { return winner == place ? g : Vec{}; };
        });
    } else {
        spread([&](auto at, Index output) {
            return [g = at(dy + output * channels) * windows.factors[output]](Vec) { return g; };
        });
    }
}

} // namespace

void addPoolKernels(Kernels& kernels) {
    kernels.maxPool = maxPool;
    kernels.averagePool = averagePool;
    kernels.poolBack = poolBack;
}

} // namespace thaw::THAW_BUILD
