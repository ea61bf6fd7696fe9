#pragma once

#include "ui/kit/theme.h"
#include "ui/plots/run_series.h"
#include "ui/plots/scene.h"

namespace thaw {

/// The first run is the one that is open, and the others are overlaid. Works on any thread.
Scene buildScene(std::span<RunSeries> runs, PlotSettings settings, const Theme& colors);

} // namespace thaw
