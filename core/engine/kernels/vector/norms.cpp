#include "core/engine/kernels/vector/vec.h"

namespace thaw::THAW_BUILD {

namespace {

/// Calls body(at, first, end) on blocks of rows that stay in the nearest cache while their
/// channels are swept. `first` and `end` are in floats.
template <typename Body>
THAW_INLINE void sweepBlocks(const ChannelMap& map, Body body) {
    const Index rows = map.channels <= 64 ? 32 : 8;
    for (Index row = 0; row < map.rows; row += rows) {
        const Index end = lesser(map.rows, row + rows) * map.channels;
        const float* next = map.x + end;
        sweep(map.channels, [&](auto at) {
            // The processor does not foresee a walk down the columns.
            for (Index line = 0; line < rows * kWidth; line += 16) {
                __builtin_prefetch(next + at.index * rows + line, 0, 2);
            }
            body(at, row * map.channels, end);
        });
    }
}

/// The part of the gradient that passes the map's relu, which is cheaper to work out than to keep.
THAW_INLINE Vec passing(const ChannelMap& map, Vec x, Vec scale, Vec shift, Vec gradient) {
    if (!map.relu) {
        return gradient;
    }
    const Vec mapped = fused(x, scale, shift);
    return ((mapped > 0.0F) & (mapped < map.ceiling)) ? gradient : Vec{};
}

THAW_INLINE void clearPair(float* first, float* second, Index count) {
    sweep(count, [&](auto at) {
        at.put(first, Vec{});
        at.put(second, Vec{});
    });
}

THAW_KERNEL void channelMoments(const ChannelMap& given, float* sums, float* squares) {
    const ChannelMap map = given;
    clearPair(sums, squares, map.channels);
    sweepBlocks(map, [&](auto at, Index first, Index end) {
        const Vec mean = at(map.mean);
        Vec total{};
        Vec square{};
        for (Index row = first; row < end; row += map.channels) {
            const Vec centred = at(map.x + row) - mean;
            total += centred;
            square = fused(centred, centred, square);
        }
        at.put(sums, at(sums) + total);
        at.put(squares, at(squares) + square);
    });
}

THAW_KERNEL void channelGradientSums(const ChannelMap& given, const float* dy, float* sums,
                                     float* products) {
    const ChannelMap map = given;
    clearPair(sums, products, map.channels);
    sweepBlocks(map, [&](auto at, Index first, Index end) {
        const Vec mean = at(map.mean);
        const Vec scale = at(map.scale);
        const Vec shift = at(map.shift);
        Vec total{};
        Vec product{};
        for (Index row = first; row < end; row += map.channels) {
            const Vec x = at(map.x + row);
            const Vec g = passing(map, x, scale, shift, at(dy + row));
            total += g;
            product = fused(g, x - mean, product);
        }
        at.put(sums, at(sums) + total);
        at.put(products, at(products) + product);
    });
}

THAW_KERNEL void mapChannelsBack(const ChannelMap& given, const float* dy, const float* slope,
                                 const float* offset, float* dx) {
    const ChannelMap map = given;
    for (Index row = 0; row < map.rows * map.channels; row += map.channels) {
        sweep(map.channels, [&](auto at) {
            const Vec x = at(map.x + row);
            const Vec scale = at(map.scale);
            const Vec g = passing(map, x, scale, at(map.shift), at(dy + row));
            at.put(dx + row, fused(g, scale, fused(x - at(map.mean), at(slope), at(offset))));
        });
    }
}

THAW_KERNEL void layerNorm(const float* x, const float* weight, const float* bias, float eps,
                           float* y, float* moments, Index count) {
    Vec sums{};
    sweep(count, [&](auto at) { sums += at(x); });
    const float mean = sumOfLanes(sums) / static_cast<float>(count);
    Vec squares{};
    sweep(count, [&](auto at) {
        const Vec centred = at.within(at(x) - mean, Vec{});
        squares = fused(centred, centred, squares);
    });
    const float inverse =
        1 / __builtin_sqrtf(sumOfLanes(squares) / static_cast<float>(count) + eps);
    sweep(count, [&](auto at) {
        at.put(y, fused((at(x) - mean) * inverse, at(weight), bias != nullptr ? at(bias) : Vec{}));
    });
    moments[0] = mean;
    moments[1] = inverse;
}

THAW_KERNEL void layerNormBack(const float* x, const float* weight, const float* moments,
                               const float* dy, float* dx, float* dWeight, float* dBias,
                               Index count) {
    const float mean = moments[0];
    const float inverse = moments[1];
    Vec sums{};
    Vec products{};
    sweep(count, [&](auto at) {
        const Vec normal = (at(x) - mean) * inverse;
        const Vec g = at(dy) * at(weight);
        sums += g;
        products = fused(g, normal, products);
        at.put(dWeight, fused(at(dy), normal, at(dWeight)));
        at.put(dBias, at(dBias) + at(dy));
    });
    if (dx == nullptr) {
        return;
    }
    const float offset = sumOfLanes(sums) / static_cast<float>(count);
    const float slope = sumOfLanes(products) / static_cast<float>(count);
    sweep(count, [&](auto at) {
        at.put(dx, inverse * (at(dy) * at(weight) - offset - (at(x) - mean) * inverse * slope));
    });
}

} // namespace

void addNormKernels(Kernels& kernels) {
    kernels.channelMoments = channelMoments;
    kernels.channelGradientSums = channelGradientSums;
    kernels.mapChannelsBack = mapChannelsBack;
    kernels.layerNorm = layerNorm;
    kernels.layerNormBack = layerNormBack;
}

} // namespace thaw::THAW_BUILD
