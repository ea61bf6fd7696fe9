#include "ui/plots/lane_samples.h"

#include <algorithm>

namespace thaw {

namespace {

constexpr float kLogOfZero = -200; // Below that of any float.

StepRange stepsOf(const Bucket& bucket) {
    return {static_cast<double>(bucket.first - 1), static_cast<double>(bucket.last)};
}

} // namespace

std::vector<LaneSpan> trainedSpans(std::span<const Bucket> shares, std::span<const Leg> legs,
                                   const Sampling& sampling) {
    const double unseen = kGapPixels * sampling.stepsPerPixel;
    std::vector<LaneSpan> spans;
    for (const Leg& leg : legs) {
        double trained = 0; // Steps of the leg's last span.
        for (const Bucket& bucket : leg.of(shares)) {
            if (bucket.count == 0) {
                continue;
            }
            const StepRange steps = stepsOf(bucket);
            const LaneSpan last = trained > 0 ? spans.back() : LaneSpan();
            const double gap = steps.from - last.steps.to;
            const bool block = last.duty == 1 && last.steps.span() > unseen;
            if (trained == 0 || last.share != bucket.high || gap > (block ? 0 : unseen)) {
                spans.push_back({steps, bucket.high});
                trained = 0;
            }
            trained += static_cast<double>(bucket.count);
            spans.back().steps.to = steps.to;
            spans.back().duty = trained / spans.back().steps.span();
        }
    }
    for (LaneSpan& span : spans) {
        span.steps = span.steps.within(sampling.steps);
    }
    std::erase_if(spans, [](const LaneSpan& span) { return span.steps.span() <= 0; });
    return spans;
}

std::vector<StepRange> frozenSpans(std::span<const Bucket> shares, std::span<const Bucket> trained,
                                   const Sampling& sampling) {
    std::vector<StepRange> spans;
    for (std::size_t index = 0; index < shares.size(); ++index) {
        const Bucket& bucket = shares[index];
        if (bucket.count == 0 || bucket.low < 1 || bucket.count <= bucket.last - bucket.first) {
            continue;
        }
        const StepRange steps = stepsOf(bucket).within(sampling.steps);
        // A tiny share that trains is lost in the rounding of the share that is frozen.
        if (steps.span() <= 0 || (!trained.empty() && trained[index].count > 0 &&
                                  stepsOf(trained[index]).within(steps).span() > 0)) {
            continue;
        }
        if (spans.empty() || spans.back().to != steps.from) {
            spans.push_back(steps);
        }
        spans.back().to = steps.to;
    }
    return spans;
}

std::vector<float> heatCells(std::span<const Bucket> buckets, const StepRange& steps,
                             std::size_t count) {
    std::vector<float> cells(count, NAN);
    const double cellsPerStep = static_cast<double>(count) / steps.span();
    for (const Bucket& bucket : buckets) {
        const StepRange own = stepsOf(bucket).within(steps);
        if (bucket.count == 0 || own.span() <= 0) {
            continue;
        }
        // Those whose middles it covers, and at least one.
        const auto cellAt = [&](double step) {
            return static_cast<std::size_t>(std::lround((step - steps.from) * cellsPerStep));
        };
        const std::size_t first = std::min(cellAt(own.from), count - 1);
        std::fill_n(&cells[first], std::clamp(cellAt(own.to), first + 1, count) - first,
                    std::max(std::log(static_cast<float>(bucket.mean())), kLogOfZero));
    }
    return cells;
}

std::optional<Extent> extentOf(const std::vector<Lane>& lanes) {
    constexpr std::size_t kStride = 5; // A sample of the cells is enough.
    std::vector<float> logs;
    Extent extent{INFINITY, 0, true};
    for (const Lane& lane : lanes) {
        std::size_t seen = 0;
        for (const float cell : lane.cells) {
            if (cell > kLogOfZero && seen++ % kStride == 0) {
                logs.push_back(cell);
            }
        }
        for (const Sample& probe : lane.probes) {
            extent.low = probe.value > 0 ? std::min(extent.low, probe.value) : extent.low;
            extent.high = std::max(extent.high, probe.value);
        }
    }
    if (const auto outliers = std::ssize(logs) / 500; !logs.empty()) {
        std::ranges::nth_element(logs, logs.begin() + outliers);
        extent.low = std::min<double>(extent.low, std::exp(logs.begin()[outliers]));
        std::ranges::nth_element(logs, logs.begin() + outliers, std::greater());
        extent.high = std::max<double>(extent.high, std::exp(logs.begin()[outliers]));
    }
    return extent.high > 0 ? std::optional(extent) : std::nullopt;
}

} // namespace thaw
