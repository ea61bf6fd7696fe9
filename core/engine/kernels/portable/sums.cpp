#include "core/engine/kernels/portable/strips.h"

namespace thaw::baseline {

namespace {

/// Eigen begins the sum of a bare array at an aligned address, and that of an expression at its
/// first number. Floats carry a block, and a double the blocks' sums.
template <typename Terms>
double sumOf(const Terms& terms) {
    constexpr Index kBlock = 1024;
    double total = 0;
    for (Index first = 0; first < terms.size(); first += kBlock) {
        total += (terms.segment(first, std::min(kBlock, terms.size() - first)) + 0).sum();
    }
    return total;
}

template <typename Terms>
float meanOf(const Terms& terms) {
    return static_cast<float>(sumOf(terms) / static_cast<double>(terms.size()));
}

/// For each column, the sum of what term(at, row) gives.
template <typename Term>
void sumRows(Index rows, Index columns, float* sums, const Term& term) {
    constexpr Index kBlock = 64;
    std::fill_n(sums, columns, 0.0F);
    for (Index first = 0; first < rows; first += kBlock) {
        forStrips(columns, [&](StripPlace at) {
            Strip block = Strip::Zero();
            for (Index row = first; row < std::min(rows, first + kBlock); ++row) {
                block += term(at, row);
            }
            at.put(sums, at(sums) + block);
        });
    }
}

float softmax(const float* x, float* y, Index count) {
    const float peak = arrayAt(x, count).maxCoeff();
    forStrips(count, [&](StripPlace at) { at.put(y, (at(x) - peak).exp()); });
    const auto total = static_cast<float>(sumOf(arrayAt(y, count)));
    arrayAt(y, count) /= total;
    return peak + std::log(total);
}

void softmaxBack(const float* y, const float* dy, float* dx, Index count) {
    const auto mean = static_cast<float>(sumOf(arrayAt(y, count) * arrayAt(dy, count)));
    arrayAt(dx, count) = arrayAt(y, count) * (arrayAt(dy, count) - mean);
}

Strip centred(const ChannelMap& map, StripPlace at, Index row) {
    return at(map.x + row * map.channels) - at(map.mean);
}

Strip mapped(const ChannelMap& map, StripPlace at, Index row) {
    return at(map.x + row * map.channels) * at(map.scale) + at(map.shift);
}

Strip passing(const ChannelMap& map, const float* dy, StripPlace at, Index row) {
    Strip g = at(dy + row * map.channels);
    if (map.relu) {
        const Strip y = mapped(map, at, row);
        g = wherePositive(y.min(map.ceiling - y), g);
    }
    return g;
}

void channelMoments(const ChannelMap& map, float* sums, float* squares) {
    sumRows(map.rows, map.channels, sums,
            [&](StripPlace at, Index row) { return centred(map, at, row); });
    sumRows(map.rows, map.channels, squares,
            [&](StripPlace at, Index row) -> Strip { return centred(map, at, row).square(); });
}

void channelGradientSums(const ChannelMap& map, const float* dy, float* sums, float* products) {
    sumRows(map.rows, map.channels, sums,
            [&](StripPlace at, Index row) { return passing(map, dy, at, row); });
    sumRows(map.rows, map.channels, products, [&](StripPlace at, Index row) -> Strip {
        return passing(map, dy, at, row) * centred(map, at, row);
    });
}

void mapChannelsBack(const ChannelMap& map, const float* dy, const float* slope,
                     const float* offset, float* dx) {
    for (Index row = 0; row < map.rows; ++row) {
        forStrips(map.channels, [&](StripPlace at) {
            at.put(dx + row * map.channels, passing(map, dy, at, row) * at(map.scale) +
                                                centred(map, at, row) * at(slope) + at(offset));
        });
    }
}

void layerNorm(const float* x, const float* weight, const float* bias, float eps, float* y,
               float* moments, Index count) {
    const float mean = moments[0] = meanOf(arrayAt(x, count));
    const float inverse = moments[1] =
        1 / std::sqrt(meanOf((arrayAt(x, count) - mean).square()) + eps);
    forStrips(count,
              [&](StripPlace at) { at.put(y, (at(x) - mean) * inverse * at(weight) + at(bias)); });
}

void layerNormBack(const float* x, const float* weight, const float* moments, const float* dy,
                   float* dx, float* dWeight, float* dBias, Index count) {
    const auto normal = (arrayAt(x, count) - moments[0]) * moments[1];
    const auto g = arrayAt(dy, count) * arrayAt(weight, count);
    arrayAt(dWeight, count) += arrayAt(dy, count) * normal;
    arrayAt(dBias, count) += arrayAt(dy, count);
    if (dx != nullptr) {
        arrayAt(dx, count) = moments[1] * (g - meanOf(g) - normal * meanOf(g * normal));
    }
}

} // namespace

void addSums(Kernels& kernels) {
    kernels.sum = [](const float* x, Index count) { return sumOf(arrayAt(x, count)); };
    kernels.dot = [](const float* a, const float* b, Index count) {
        return sumOf(arrayAt(a, count) * arrayAt(b, count));
    };
    kernels.columnSums = [](const float* x, Index rows, Index columns, Index step, float* sums) {
        sumRows(rows, columns, sums, [&](StripPlace at, Index row) { return at(x + row * step); });
    };
    kernels.softmax = softmax;
    kernels.softmaxBack = softmaxBack;
    kernels.channelMoments = channelMoments;
    kernels.channelGradientSums = channelGradientSums;
    kernels.mapChannelsBack = mapChannelsBack;
    kernels.layerNorm = layerNorm;
    kernels.layerNormBack = layerNormBack;
}

} // namespace thaw::baseline
