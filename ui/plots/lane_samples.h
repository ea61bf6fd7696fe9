#pragma once

#include "ui/plots/samples.h"

namespace thaw {

/// When a part trained. Turns whose gaps are too narrow to see become one span.
std::vector<LaneSpan> trainedSpans(std::span<const Bucket> shares, std::span<const Leg> legs,
                                   const Sampling& sampling);

/// When all of a part was frozen, and none of it had a value in `trained`.
std::vector<StepRange> frozenSpans(std::span<const Bucket> shares, std::span<const Bucket> trained,
                                   const Sampling& sampling);

/// The logarithms of the values in `count` cells of one width, and not-a-number where there are
/// none.
std::vector<float> heatCells(std::span<const Bucket> buckets, const StepRange& steps,
                             std::size_t count);

/// What the colours have to span: all probes, and all cells but outliers.
std::optional<Extent> extentOf(const std::vector<Lane>& lanes);

} // namespace thaw
