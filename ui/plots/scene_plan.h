#pragma once

#include "ui/kit/theme.h"
#include "ui/plots/run_series.h"
#include "ui/plots/scene.h"

namespace thaw {

/// A curve that still lacks its samples, and the columns that they come from.
struct PlannedCurve {
    std::size_t plot = kLossPlot;
    Curve curve;
    std::vector<std::size_t> columns;   ///< Several make a joint norm.
    std::optional<std::size_t> trained; ///< Of a probe: tells when its submodel was not held.
};

struct PlannedLane {
    Lane lane;
    std::size_t run = 0;
    std::size_t trained = 0;
    std::optional<std::size_t> frozen;
};

/// Which columns of which runs are drawn, under what name and in what colour.
struct ScenePlan {
    std::vector<PlannedCurve> curves;
    std::vector<PlannedLane> lanes;
    std::array<std::vector<LegendEntry>, kPlotCount> legends;
};

ScenePlan planScene(std::span<const RunSeries> runs, const PlotSettings& settings,
                    const Theme& colors);

/// The legend key of a submodel's gradient norm, for all objectives.
QString submodelKey(std::string_view submodel);

} // namespace thaw
