#pragma once

#include "ui/plots/run_series.h"
#include "ui/plots/scene.h"

namespace thaw {

/// The plots of the losses, still without curves. Losses share one if `chosen` gives them the same
/// number, and those that it lacks if they are of like scale. It goes by whole runs, so that
/// nothing moves while the user zooms. There is at least one.
std::vector<Plot> lossStrips(std::span<const RunSeries> runs, const QMap<QString, int>& chosen);

/// A plot of recorded figures that are neither losses nor gradients.
struct FigureStrip {
    Plot plot;
    std::vector<std::pair<std::size_t, std::size_t>> columns; ///< Each with its run before it.
    bool atFirst = false; ///< It is drawn without being asked for.
};

/// What scripts validate and log, by its scale; then the objectives, the rates and the epoch.
std::vector<FigureStrip> figureStrips(std::span<const RunSeries> runs);

} // namespace thaw
