#include "ui/plots/axis.h"

#include "core/base/text.h"
#include "ui/kit/text.h"

#include <algorithm>

namespace thaw {

namespace {

constexpr double kSlack = 1e-9; // Against rounding, in intervals or decades.

/// The least of 1, 2 or 5 times a power of ten that is at least `value`.
double roundUp(double value) {
    const double decade = std::pow(10, std::floor(std::log10(value)));
    for (const double factor : {1, 2, 5}) {
        if (factor * decade >= value * (1 - kSlack)) {
            return factor * decade;
        }
    }
    return 10 * decade;
}

/// The greatest such number that is at most `value`. They are each other's reciprocals.
double roundDown(double value) {
    return 1 / roundUp(1 / value);
}

/// The multiples of `interval` on the axis.
template <typename Label>
void addEvenTicks(Axis& axis, double interval, Label label) {
    const auto last = std::llround(std::floor(axis.high / interval + kSlack));
    for (auto count = std::llround(std::ceil(axis.low / interval - kSlack)); count <= last;
         ++count) {
        const double value = static_cast<double>(count) * interval;
        axis.ticks[axis.bounded(value)] = label(value);
    }
}

/// Enough significant digits to tell ticks apart that lie `interval`, or half of it, from each
/// other.
int digitsFor(const Axis& axis, double interval) {
    const double largest = std::max(std::abs(axis.low), std::abs(axis.high));
    const double decades =
        std::floor(std::log10(largest)) - std::floor(std::log10(interval) + kSlack);
    return std::max(4, static_cast<int>(decades) + 2);
}

Axis evenAxis(Extent extent, int most) {
    const double size = std::max(std::abs(extent.low), std::abs(extent.high));
    if (extent.high - extent.low <= 1e-6 * size) {
        const double margin = size > 0 ? size / 10 : 1;
        extent.low = extent.low >= 0 ? std::max(extent.low - margin, 0.0) : extent.low - margin;
        extent.high = extent.percent ? std::min(extent.high + margin, 1.0) : extent.high + margin;
    }
    const double interval = roundUp((extent.high - extent.low) / most);
    // Half intervals at the ends waste less room.
    const double end = interval / 2;
    Axis axis{std::floor(extent.low / end + kSlack) * end,
              std::ceil(extent.high / end - kSlack) * end};
    const int digits = digitsFor(axis, interval);
    for (const double spacing : {interval, roundDown(end)}) {
        if (axis.ticks.size() < 2) {
            axis.ticks.clear();
            addEvenTicks(axis, spacing, [&](double value) {
                return extent.percent ? numberText(100 * value, digits) + "%"
                                      : numberText(value, digits);
            });
        }
    }
    return axis;
}

Axis logAxis(const Extent& extent, int most) {
    if (extent.high < 3 * extent.low) {
        Axis axis = evenAxis(extent, most);
        axis.low = axis.low > 0 ? axis.low : roundDown(extent.low);
        axis.ticks.remove(0);
        axis.log = true;
        return axis;
    }
    // The ends may also lie between the ticks, which wastes less room.
    Axis axis{std::max(roundDown(extent.low), 1.5 * roundDown(extent.low / 1.5)),
              std::min(roundUp(extent.high), 1.5 * roundUp(extent.high / 1.5)), true};
    const double decades = std::log10(axis.high / axis.low);
    const int stride =
        std::max(1, static_cast<int>(std::min(std::ceil(decades / (most + 1)), decades / 2)));
    const bool fine = 3 * decades <= most + 1 || decades < 2 - kSlack;
    for (auto power = static_cast<int>(std::floor(std::log10(axis.low)));
         power <= std::log10(axis.high) + kSlack; ++power) {
        for (const double factor : {1, 2, 5}) {
            const double value = factor * std::pow(10, power);
            if (power % stride == 0 && (fine || factor == 1) && value >= axis.low * (1 - kSlack) &&
                value <= axis.high * (1 + kSlack)) {
                axis.ticks[axis.bounded(value)] = numberText(value);
            }
        }
    }
    return axis;
}

} // namespace

double Axis::shareOf(double value) const {
    return log ? std::log(bounded(value) / low) / std::log(high / low)
               : (bounded(value) - low) / (high - low);
}

Axis valueAxis(const Extent& extent, int most) {
    if (extent.exact) {
        Axis axis = extent.log ? logAxis(extent, most) : evenAxis(extent, most + 1);
        axis.low = extent.low;
        axis.high = extent.high;
        const double slack = kSlack * (extent.log ? extent.low : extent.high - extent.low);
        axis.ticks.removeIf([&](const auto& tick) {
            return std::abs(tick.key() - axis.bounded(tick.key())) > slack;
        });
        return axis;
    }
    if (!extent.log) {
        return evenAxis(extent, most);
    }
    Axis axis = logAxis(extent, extent.floor ? std::max(most - 1, 1) : most);
    if (extent.floor) { // It gets a tick of its own, or it would pass for a small number.
        axis.low /= std::pow(axis.high / axis.low, 1.0 / std::max(most, 2));
        axis.ticks[axis.low] = *extent.floor < 0 ? QStringLiteral("≤ 0") : QStringLiteral("0");
    }
    return axis;
}

void thinTicks(Axis& axis, double least) {
    double reached = -1;
    axis.ticks.removeIf([&](const auto& tick) {
        const bool crowded = axis.shareOf(tick.key()) - reached < least;
        reached = crowded ? reached : axis.shareOf(tick.key());
        return crowded;
    });
}

Axis exactAxis(double low, double high, int most) {
    Axis axis{low, high};
    const double widest = roundUp((high - low) / std::max(most, 2));
    for (const double interval : {widest, roundDown(widest / 2)}) {
        if (axis.ticks.size() < 2) {
            axis.ticks.clear();
            addEvenTicks(axis, interval, [digits = digitsFor(axis, interval)](double value) {
                return numberText(value, digits);
            });
        }
    }
    return axis;
}

Axis stepAxis(const StepRange& steps, int most) {
    Axis axis{steps.from, steps.to};
    const double interval = std::max(1.0, roundUp(steps.span() / most));
    addEvenTicks(axis, interval, [&](double step) {
        if (step > 0 && interval >= 1e5 && steps.to >= 1e6) {
            return numberText(step / 1e6, 9) + "M";
        }
        return qt(grouped(std::llround(step)));
    });
    return axis;
}

} // namespace thaw
