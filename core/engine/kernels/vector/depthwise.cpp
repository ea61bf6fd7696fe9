#include "core/engine/kernels/vector/vec.h"

namespace thaw::THAW_BUILD {

namespace {

#define THAW_UNROLL_GROUP _Pragma("GCC unroll 4")

/// Vectors of channels that go through a window together, and so share the reading of its tables.
template <int Count, typename At>
struct Group {
    At at;
};

/// Calls body(group, first, end, place of the output) with the entries of each output's window.
template <typename Body>
THAW_INLINE void sweepGroups(const PixelWindows& w, Body body) {
    const Index grouped = w.channels / (4 * kWidth) * (4 * kWidth);
    for (Index output = 0; output < w.outputs; ++output) {
        const auto call = [&](auto group) {
            body(group, w.starts[output], w.starts[output + 1], output * w.channels);
        };
        for (Index channel = 0; channel < grouped; channel += 4 * kWidth) {
            call(Group<4, Whole>{{channel}});
        }
        sweep(w.channels - grouped, [&](auto at) {
            at.index += grouped;
            call(Group<1, decltype(at)>{at});
        });
    }
}

THAW_KERNEL void depthwise(const PixelWindows& given, const float* x, const float* weights,
                           const float* bias, float* y) {
    const PixelWindows w = given;
    sweepGroups(
        w, [&]<int Count, typename At>(Group<Count, At> group, int first, int end, Index output) {
            Vec sums[Count];
            THAW_UNROLL_GROUP for (int v = 0; v < Count; ++v) {
                sums[v] = bias != nullptr ? group.at(bias + v * kWidth) : Vec{};
            }
            for (int i = first; i < end; ++i) {
                THAW_UNROLL_GROUP for (int v = 0; v < Count; ++v) {
                    sums[v] = fused(group.at(x + w.pixels[i] + v * kWidth),
                                    group.at(weights + w.taps[i] + v * kWidth), sums[v]);
                }
            }
            THAW_UNROLL_GROUP for (int v = 0; v < Count; ++v) {
                group.at.put(y + output + v * kWidth, sums[v]);
            }
        });
}

THAW_KERNEL void depthwiseBack(const PixelWindows& given, const float* x, const float* dy,
                               float* sums) {
    const PixelWindows w = given;
    sweepGroups(
        w, [&]<int Count, typename At>(Group<Count, At> group, int first, int end, Index output) {
            Vec gradients[Count];
            THAW_UNROLL_GROUP for (int v = 0; v < Count; ++v) {
                gradients[v] = group.at(dy + output + v * kWidth);
            }
            for (int i = first; i < end; ++i) {
                const float* pixel = x + w.pixels[i];
                float* tap = sums + w.taps[i];
                THAW_UNROLL_GROUP for (int v = 0; v < Count; ++v) {
                    group.at.put(tap + v * kWidth, fused(group.at(pixel + v * kWidth), gradients[v],
                                                         group.at(tap + v * kWidth)));
                }
            }
        });
}

} // namespace

void addDepthwiseKernels(Kernels& kernels) {
    kernels.depthwise = depthwise;
    kernels.depthwiseBack = depthwiseBack;
}

} // namespace thaw::THAW_BUILD
