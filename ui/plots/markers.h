#pragma once

#include "ui/plots/run_series.h"
#include "ui/plots/scene.h"

namespace thaw {

/// A name or a note on one line, free of the control characters that a figure file cannot hold.
QString plotLabel(std::string_view text);

/// The markers in view of some runs, which have these numbers, in the order of their steps. They
/// are never too many to number. What an overlaid run shares with the open one is marked once.
std::vector<Marker> markersOf(const std::map<std::size_t, const RunSeries*>& runs,
                              const StepRange& steps, int pixels);

/// The key of the legend entry that hides a whole run.
QString runKey(const RunSeries& run);

} // namespace thaw
