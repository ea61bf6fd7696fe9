#pragma once

// What lies at a point of a chart.

#include "ui/plots/chart_painting.h"

namespace thaw {

struct LegendHit {
    std::size_t plot = 0;
    const LegendEntry* entry = nullptr; ///< Null on "and 5 more".
};

/// The name at a curve's end counts as its entry.
std::optional<LegendHit> legendAt(const ChartFrame& frame, QPoint point);

const Lane* heatRowAt(const ChartFrame& frame, QPoint point);
const Lane* laneLabelAt(const ChartFrame& frame, QPoint point);
QString tipAt(const ChartFrame& frame, QPoint point);

} // namespace thaw
