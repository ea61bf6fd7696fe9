#include "core/formats/image.h"

#include <algorithm>
#include <cmath>
#include <cstring>

namespace thaw {

namespace {

/// The pixels of the source that make one of the result, along one axis.
struct FilterTaps {
    Index first = 0;
    std::vector<float> weights;
};

std::vector<FilterTaps> triangleFilter(Index from, Index to) {
    const double step = static_cast<double>(from) / static_cast<double>(to);
    const double reach = std::max(step, 1.0);
    std::vector<FilterTaps> filter;
    for (Index i = 0; i < to; ++i) {
        const double centre = (static_cast<double>(i) + 0.5) * step;
        FilterTaps taps{std::max<Index>(std::llround(centre - reach), 0)};
        float sum = 0;
        for (Index at = taps.first; at < std::min<Index>(std::llround(centre + reach), from);
             ++at) {
            const double distance = std::abs(static_cast<double>(at) + 0.5 - centre) / reach;
            sum += taps.weights.emplace_back(static_cast<float>(std::max(1 - distance, 0.0)));
        }
        for (float& weight : taps.weights) {
            weight /= sum;
        }
        filter.push_back(std::move(taps));
    }
    return filter;
}

template <typename Number>
void addWeightedRow(const Number* __restrict row, float weight, Index count,
                    float* __restrict sums) {
    constexpr Index kAtOnce = 16; // A fixed length becomes vector code.
    Index i = 0;
    for (; i + kAtOnce <= count; i += kAtOnce) {
        for (Index lane = 0; lane < kAtOnce; ++lane) {
            sums[i + lane] += weight * static_cast<float>(row[i + lane]);
        }
    }
    for (; i < count; ++i) {
        sums[i] += weight * static_cast<float>(row[i]);
    }
}

/// Red, green, blue and one lane that means nothing.
using Colour = float __attribute__((vector_size(16)));

/// Reads one number past a pixel of three channels.
Colour filteredColour(const float* row, const FilterTaps& taps, Index channels) {
    Colour colour{};
    const float* pixel = row + taps.first * channels;
    for (const float weight : taps.weights) {
        Colour own = Colour{} + *pixel;
        if (channels == 3) {
            std::memcpy(&own, pixel, sizeof own);
        }
        colour += weight * own;
        pixel += channels;
    }
    return colour;
}

Colour nearestBytes(Colour colour) {
    constexpr float kNoFraction = 0x1p23F;
    const Colour white = Colour{} + 255;
    return (colour < white ? colour : white) + kNoFraction - kNoFraction;
}

template <typename Number>
void resizeInto(const Image& image, const Shape& shape, Number* out) {
    const bool rounded = std::is_integral_v<Number> || image.deep.empty();
    const Index plane = shape[1] * shape[2];
    const Index rowSize = image.width * image.channels;
    if (image.deep.empty() && shape == Shape{image.channels, image.height, image.width}) {
        for (Index channel = 0; channel < shape[0]; ++channel) {
            const std::uint8_t* first = image.pixels.data() + channel;
            for (Index i = 0, step = shape[0]; i < plane; ++i) {
                *out++ = first[i * step];
            }
        }
        return;
    }
    const Index channels = shape[0];
    const Index stored = image.channels;
    const std::vector<FilterTaps> across = triangleFilter(image.width, shape[2]);
    std::vector<float> row;
    for (const FilterTaps& down : triangleFilter(image.height, shape[1])) {
        row.assign(static_cast<std::size_t>(rowSize) + 1, 0);
        Index y = down.first;
        for (const float weight : down.weights) {
            const Index first = y++ * rowSize;
            image.deep.empty()
                ? addWeightedRow(image.pixels.data() + first, weight, rowSize, row.data())
                : addWeightedRow(image.deep.data() + first, weight, rowSize, row.data());
        }
        for (const FilterTaps& taps : across) {
            Colour colour = filteredColour(row.data(), taps, stored);
            if (channels < stored) {
                colour[0] = 0.299F * colour[0] + 0.587F * colour[1] + 0.114F * colour[2];
            }
            colour = rounded ? nearestBytes(colour) : colour;
            out[0] = static_cast<Number>(colour[0]);
            if (channels == 3) {
                out[plane] = static_cast<Number>(colour[1]);
                out[2 * plane] = static_cast<Number>(colour[2]);
            }
            ++out;
        }
    }
}

} // namespace

void resizeImage(const Image& image, const Shape& shape, std::uint8_t* out) {
    resizeInto(image, shape, out);
}

void resizeImage(const Image& image, const Shape& shape, float* out) {
    resizeInto(image, shape, out);
}

} // namespace thaw
