#pragma once

#include "ui/plots/chart_painting.h"

namespace thaw {

/// Whether raw values lie so close together that they are drawn as a band rather than a line.
bool rawIsBand(const ChartFrame& frame);

/// The faint bands from the least to the greatest raw value of some curves of one plot.
void paintBands(QPainter& painter, const ChartFrame& frame, std::size_t plot,
                const std::vector<const Curve*>& curves);

} // namespace thaw
