#pragma once

#include "ui/kit/theme.h"
#include "ui/plots/run_series.h"
#include "ui/plots/scene.h"

namespace thaw {

/// A curve that still lacks its samples, and the column that they come from.
struct PlannedCurve {
    enum class Form { Smoothed, Exact, Rings, Joined, Probes };

    std::size_t plot = 0;
    Curve curve;
    std::size_t column = 0;
    Form form = Form::Smoothed;
    Change breaksAt = Change::Weights;
    const PlottedNode* node = nullptr; ///< Of a gradient norm or a probe.
    std::size_t series = 0;            ///< Its run among those read. Several may be drawn as one.
};

struct PlannedLane {
    Lane lane;
    std::size_t series = 0;
};

/// Runs that are drawn as one, by their places among those that are read.
using RunGroup = std::vector<std::size_t>;

/// Which columns of which runs are drawn, under what name and in what colour.
struct ScenePlan {
    std::vector<PlannedCurve> curves;
    std::vector<PlannedLane> lanes;
    std::vector<Plot> plots; ///< With their legends.
    std::vector<LegendEntry> choices;
};

ScenePlan planScene(std::span<const RunSeries> runs, const std::vector<RunGroup>& groups,
                    const PlotSettings& settings, const Theme& colors);

/// The legend key of a part's gradient norm, for all objectives.
QString submodelKey(std::string_view submodel);

/// The names by which a figure can ask for a column's curve.
Names headingsOf(const RunSeries& run, std::size_t column);

} // namespace thaw
