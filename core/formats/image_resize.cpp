#include "core/formats/image.h"

#include <algorithm>
#include <array>
#include <cmath>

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

std::array<float, 3> filteredColour(const float* row, const FilterTaps& taps, Index channels) {
    std::array<float, 3> colour{};
    const float* pixel = row + taps.first * channels;
    for (const float weight : taps.weights) {
        for (Index channel = 0; channel < 3; ++channel) {
            colour.begin()[channel] += weight * pixel[channels == 3 ? channel : 0];
        }
        pixel += channels;
    }
    return colour;
}

template <typename Number>
void resizeInto(const Image& image, const Shape& shape, Number* out) {
    const bool rounded = std::is_integral_v<Number> || image.deep.empty();
    const Index plane = shape[1] * shape[2];
    const Index rowSize = image.width * image.channels;
    const std::vector<FilterTaps> across = triangleFilter(image.width, shape[2]);
    std::vector<float> row;
    for (const FilterTaps& down : triangleFilter(image.height, shape[1])) {
        row.assign(static_cast<std::size_t>(rowSize), 0);
        Index y = down.first;
        for (const float weight : down.weights) {
            const Index first = y++ * rowSize;
            image.deep.empty()
                ? addWeightedRow(image.pixels.data() + first, weight, rowSize, row.data())
                : addWeightedRow(image.deep.data() + first, weight, rowSize, row.data());
        }
        for (const FilterTaps& taps : across) {
            std::array<float, 3> colour = filteredColour(row.data(), taps, image.channels);
            if (shape[0] < image.channels) {
                colour[0] = 0.299F * colour[0] + 0.587F * colour[1] + 0.114F * colour[2];
            }
            for (Index channel = 0; channel < shape[0]; ++channel) {
                const float value = colour.begin()[channel];
                out[channel * plane] =
                    rounded ? static_cast<Number>(std::clamp(std::lrint(value), 0L, 255L))
                            : static_cast<Number>(value);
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
