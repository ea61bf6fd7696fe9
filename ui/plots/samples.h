#pragma once

#include "ui/plots/buckets.h"
#include "ui/plots/scene.h"

namespace thaw {

/// A narrower wait for a turn leaves no gap.
constexpr double kGapPixels = 6;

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
/// least `breaksAt`, and where values are missing, unless the gap is too narrow to see.
std::vector<Sample> lineSamples(std::span<const Bucket> buckets, std::span<const Leg> legs,
                                Change breaksAt, const Sampling& sampling);

/// Single values that do not cover each other. The last is always kept.
std::vector<Sample> ringSamples(std::span<const Bucket> buckets, std::span<const Leg> legs,
                                const Sampling& sampling);

/// A line through rare values, broken where the model has gone back to an earlier state.
std::vector<Sample> joinedSamples(std::span<const Bucket> buckets, std::span<const Leg> legs,
                                  const Sampling& sampling);

/// Norms, each divided by the nearest before it of `weights` in its leg, or else the first after.
std::vector<Bucket> relativeTo(std::span<const Bucket> weights, std::span<const Bucket> norms,
                               std::span<const Leg> legs);

/// The nearest that is no gap, or null if none lies within `reach`.
const Sample* sampleNear(const Curve& curve, double step, double reach);

/// What an axis needs for these curves: every line and ring, and all raw values but outliers.
/// Nothing if there are none, or on a log axis none above zero.
std::optional<Extent> extentOf(const std::vector<Curve>& curves, bool log);

} // namespace thaw
