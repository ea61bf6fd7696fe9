#pragma once

#include "ui/plots/scene_plan.h"

namespace thaw {

/// Each run alone or, `bySeed`, with those that differ from it only by their seeds.
std::vector<RunGroup> groupRuns(std::span<const RunSeries> runs, bool bySeed);

/// Turns the like curves of the runs that are drawn as one into their mean, in a band from the
/// least to the greatest. It has the steps that all of them have, to within `reach`.
void mergeSeeds(std::vector<PlannedCurve>& curves, double reach);

} // namespace thaw
