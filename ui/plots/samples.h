#pragma once

#include "ui/plots/buckets.h"
#include "ui/plots/scene.h"

namespace thaw {

/// The view that buckets are turned into geometry for.
struct Sampling {
    StepRange steps;
    double stepsPerPixel = 1;
    double smoothing = 0;
};

/// A smoothed line. It breaks where values are missing for more than about a pixel.
std::vector<Sample> lineSamples(std::span<const Bucket> buckets, const Sampling& sampling);

/// Separate points that do not cover each other. The last is always kept.
std::vector<Sample> dotSamples(std::span<const Bucket> buckets, const Sampling& sampling);

/// A line through rare values, broken where the submodel mostly `trained` in between.
std::vector<Sample> probeSamples(std::span<const Bucket> buckets, std::span<const Bucket> trained,
                                 const Sampling& sampling);

/// Where training goes on and off within buckets, a span has the share over many of them.
std::vector<LaneSpan> laneSpans(std::span<const Bucket> trained, std::span<const Bucket> frozen,
                                std::int64_t width, const StepRange& steps);

/// The norm of several gradients together, from the norm of each. Exact for buckets of one step.
std::vector<Bucket> jointNorm(const std::vector<std::span<const Bucket>>& parts);

/// What an axis needs for these curves: every line and dot, and all raw values but outliers.
/// Nothing if there are none, or on a log axis none above zero.
std::optional<Extent> extentOf(const std::vector<Curve>& curves, bool right, bool log);

} // namespace thaw
