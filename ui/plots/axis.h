#pragma once

#include "ui/plots/scene.h"

#include <QMap>

namespace thaw {

/// A range with its labelled ticks.
struct Axis {
    double low = 0;
    double high = 1;
    bool log = false;
    QMap<double, QString> ticks;

    /// The value, or the end of the axis that it lies beyond.
    double bounded(double value) const { return std::min(std::max(value, low), high); }

    /// From 0 at the low end to 1 at the high end.
    double shareOf(double value) const;
};

/// Ends on round values, so that it holds still while curves grow. Has about `most` intervals or
/// fewer.
Axis valueAxis(const Extent& extent, int most);

/// Drops ticks until they lie at least this share of the axis apart.
void thinTicks(Axis& axis, double least);

/// Covers exactly `low` to `high`, which must be finite and apart, with ticks at round values.
Axis exactAxis(double low, double high, int most);

/// Covers exactly `steps`, with ticks at whole steps.
Axis stepAxis(const StepRange& steps, int most);

} // namespace thaw
