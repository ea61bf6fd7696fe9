#pragma once

#include "ui/kit/theme.h"
#include "ui/plots/run_series.h"
#include "ui/plots/scene.h"

namespace thaw {

/// A curve that still lacks its samples, and the column that they come from.
struct PlannedCurve {
    enum class Form { Smoothed, Rings, Joined, Probes };

    std::size_t plot = 0;
    Curve curve;
    std::size_t column = 0;
    Form form = Form::Smoothed;
    std::optional<Change> breaksAt;
    /// Of probes: they tell why the submodel was held.
    std::optional<std::size_t> trained;
    std::optional<std::size_t> frozen;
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
    std::vector<Plot> plots; ///< With their legends.
};

ScenePlan planScene(std::span<const RunSeries> runs, const PlotSettings& settings,
                    const Theme& colors);

/// The legend key of a submodel's gradient norm, for all objectives.
QString submodelKey(std::string_view submodel);

} // namespace thaw
