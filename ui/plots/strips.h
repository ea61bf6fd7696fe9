#pragma once

#include "ui/plots/run_series.h"
#include "ui/plots/scene.h"

namespace thaw {

/// The plots of the losses, still without curves. Losses share one if `chosen` gives them the same
/// number, and those that it lacks if they are of like scale. It goes by whole runs, so that
/// nothing moves while the user zooms. There is at least one.
std::vector<Plot> lossStrips(std::span<const RunSeries> runs, const QMap<QString, int>& chosen);

} // namespace thaw
