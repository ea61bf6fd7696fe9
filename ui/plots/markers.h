#pragma once

#include "ui/plots/run_series.h"
#include "ui/plots/scene.h"

namespace thaw {

/// A name or a note on one line, free of the control characters that a figure file cannot hold.
QString plotLabel(std::string_view text);

/// The markers in view, in the order of their steps. What an overlaid run shares with the first is
/// marked once.
std::vector<Marker> markersOf(std::span<const RunSeries> runs, const QSet<QString>& hidden,
                              const StepRange& steps, double stepsPerPixel);

/// The key of the legend entry that hides a whole run.
QString runKey(const RunSeries& run);

} // namespace thaw
