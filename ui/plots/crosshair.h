#pragma once

#include "ui/plots/chart_painting.h"

namespace thaw {

/// A step that the user points at, with the mouse or the keys.
struct Crosshair {
    std::int64_t step = 0;
    std::optional<QPoint> pointer; ///< Of many curves or lanes, those nearest to it are read out.
};

/// A line of the box beside the crosshair.
struct Reading {
    std::optional<Stroke> stroke;
    QString label;
    QString value;
    std::optional<QPointF> point; ///< Where the curve is.
};

/// What one plot has at the crosshair: raw values, or their means where a pixel holds many steps.
std::vector<Reading> readingsAt(const ChartFrame& frame, std::size_t plot,
                                const Crosshair& crosshair);

void paintCrosshair(QPainter& painter, const ChartFrame& frame, const Crosshair& crosshair);

} // namespace thaw
