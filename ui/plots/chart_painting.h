#pragma once

#include "ui/plots/chart_layout.h"

class QPainter;

namespace thaw {

/// A scene with its places and its look: all that painting needs.
struct ChartFrame {
    const Scene& scene;
    const ChartLayout& layout;
    const ChartLook& look;
};

QPen penOf(const Stroke& stroke, double width);

/// The sample of a stroke, as in a legend, from the left of `rect`.
void paintStroke(QPainter& painter, const QRectF& rect, const Stroke& stroke, const Theme& colors);

/// Who trained when, and the lines of the markers.
void paintBelowCurves(QPainter& painter, const ChartFrame& frame);

/// Titles, legends, the names at the curves' ends, hints and the labels of the markers.
void paintAboveCurves(QPainter& painter, const ChartFrame& frame);

} // namespace thaw
