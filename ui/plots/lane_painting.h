#pragma once

#include "ui/plots/chart_painting.h"

namespace thaw {

/// From 0 for the least value of a heat map to 1 for the greatest.
QColor heatColor(double share, const Theme& colors);

void paintHatch(QPainter& painter, const QRectF& rect, const Theme& colors);

/// The lanes with their names. Of a heat map, that is all but its colours.
void paintLanes(QPainter& painter, const ChartFrame& frame);

/// What lies on a heat map's colours and beside them: the rows' edges, probes and the scale.
void paintHeatKey(QPainter& painter, const ChartFrame& frame);

} // namespace thaw
