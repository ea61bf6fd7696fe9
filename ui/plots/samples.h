#pragma once

#include "ui/plots/buckets.h"
#include "ui/plots/scene.h"

namespace thaw {

/// The view that buckets are turned into geometry for.
struct Sampling {
    StepRange steps;
    double stepsPerPixel = 1;
    double smoothing = 0;
    std::int64_t origin = 0; ///< The steps done before the run's first row.
};

/// Consecutive buckets with no command and no lost step between them. Nothing that is drawn mixes
/// the values of two legs.
struct Leg {
    std::size_t begin = 0;
    std::size_t size = 0;
    StepRange steps; ///< From the steps done before it to its last.
    const Stretch* stretch = nullptr;

    std::span<const Bucket> of(std::span<const Bucket> series) const {
        return series.empty() ? series : series.subspan(begin, size);
    }
};

std::vector<Leg> legsOf(std::span<const Slot> steps, std::span<const Stretch> stretches);

Bucket merged(std::span<const Bucket> buckets);

/// A line whose smoothing starts again at every command. It breaks at a command that changes at
/// least `breaksAt`, and where values are missing, unless for turns too narrow to read.
std::vector<Sample> lineSamples(std::span<const Bucket> buckets, std::span<const Leg> legs,
                                std::optional<Change> breaksAt, const Sampling& sampling);

/// Single values that do not cover each other. The last is always kept.
std::vector<Sample> ringSamples(std::span<const Bucket> buckets, std::span<const Leg> legs,
                                const Sampling& sampling);

/// A line through rare values, broken wherever a command lies between two.
std::vector<Sample> joinedSamples(std::span<const Bucket> buckets, std::span<const Leg> legs,
                                  const Sampling& sampling);

/// Where turns are too narrow to read, a span has the share of the steps of a whole leg.
std::vector<LaneSpan> laneSpans(std::span<const Bucket> trained, std::span<const Bucket> frozen,
                                std::span<const Leg> legs, const Sampling& sampling);

/// What an axis needs for these curves: every line and ring, and all raw values but outliers.
/// Nothing if there are none, or on a log axis none above zero.
std::optional<Extent> extentOf(const std::vector<Curve>& curves, bool log);

} // namespace thaw
