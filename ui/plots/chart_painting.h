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

constexpr int kOneLine = Qt::AlignVCenter | Qt::TextSingleLine | Qt::TextDontClip;

/// Markers and the edges of lanes share it, so that on the screen they fall on the same pixel.
double edgeOf(const ChartFrame& frame, double step);

QPen penOf(const Stroke& stroke, double width);

/// The sample of a stroke, as in a legend, from the left of `rect`.
void paintStroke(QPainter& painter, const QRectF& rect, const Stroke& stroke, const Theme& colors);

/// The lines of the markers, and what lies on a heat map.
void paintBelowCurves(QPainter& painter, const ChartFrame& frame);

/// Titles, legends, the names at the curves' ends, hints and the labels of the markers.
void paintAboveCurves(QPainter& painter, const ChartFrame& frame);

} // namespace thaw
