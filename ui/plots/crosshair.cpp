#include "ui/plots/crosshair.h"

#include "core/base/text.h"
#include "ui/kit/painting.h"
#include "ui/kit/text.h"
#include "ui/plots/lane_painting.h"
#include "ui/plots/samples.h"

#include <QPainter>

#include <algorithm>

namespace thaw {

namespace {

constexpr int kReadingPadding = 7;
constexpr double kReachPixels = 7; // Within which a dot or a marker is read out.

QString percentText(double share) {
    return numberText(100 * share) + "%";
}

std::vector<Reading> curveReadings(const ChartFrame& frame, std::size_t plot, double step) {
    const double stepsPerPixel = frame.scene.steps.span() / frame.layout.span.width();
    std::vector<Reading> readings;
    for (const Curve& curve : frame.scene.plots.at(plot).curves) {
        const double reach =
            curve.stroke.kind == Stroke::Kind::Line
                ? std::max(0.75 * static_cast<double>(frame.scene.bucket), stepsPerPixel)
                : kReachPixels * stepsPerPixel;
        if (const Sample* sample = sampleNear(curve, step, reach);
            sample != nullptr && !curve.label.isEmpty()) {
            readings.push_back({curve.stroke, curve.label,
                                frame.scene.plots.at(plot).extent.percent
                                    ? percentText(sample->mean)
                                    : numberText(sample->mean, 4),
                                QPointF(frame.layout.xOf(sample->step),
                                        frame.layout.plots.at(plot).yOf(sample->value))});
        }
    }
    return readings;
}

std::vector<Reading> laneReadings(const ChartFrame& frame, const Crosshair& crosshair) {
    const auto index = crosshair.pointer ? frame.layout.laneAt(*crosshair.pointer) : std::nullopt;
    if (!index) {
        return {};
    }
    const Lane& lane = frame.scene.lanes[*index];
    const double step = static_cast<double>(crosshair.step) - 0.5;
    if (!lane.steps.contains(step)) {
        return {};
    }
    Reading reading{Stroke{Stroke::Kind::Swatch, frame.look.colors.grid}, lane.label,
                    "waiting or idle"};
    if (std::ranges::any_of(lane.frozen,
                            [&](const StepRange& one) { return one.contains(step); })) {
        reading = {Stroke{Stroke::Kind::Hatch}, lane.label, "frozen"};
    }
    const double reach = kReachPixels * frame.scene.steps.span() / frame.layout.span.width();
    for (const Sample& probe : lane.probes) {
        if (std::abs(probe.step - step) <= reach) {
            reading.value = "probed " + numberText(probe.value);
        }
    }
    for (const LaneSpan& span : lane.trained) {
        if (span.steps.contains(step)) {
            reading = {Stroke{Stroke::Kind::Swatch, lane.color}, lane.label,
                       (span.share < 0.999 ? numberText(100 * span.share, 2) + "% of it trains"
                                           : "training") +
                           (span.duty < 1
                                ? " in " + numberText(100 * span.duty, 2) + "% of the steps"
                                : "")};
        }
    }
    const StepRange& cells = frame.scene.cellSteps;
    const auto cell = static_cast<std::size_t>(std::max(step - cells.from, 0.0) / cells.span() *
                                               static_cast<double>(lane.cells.size()));
    if (cell < lane.cells.size() && !std::isnan(lane.cells[cell])) {
        const double norm = std::exp(lane.cells[cell]);
        const double share = frame.layout.plots.back().axis.shareOf(norm);
        reading = {Stroke{Stroke::Kind::Swatch, heatColor(share, frame.look.colors)}, lane.label,
                   numberText(norm)};
    }
    return {reading};
}

/// Keeps the `most` that lie nearest to the pointer, in their order.
void keepNearest(std::vector<Reading>& readings, std::size_t most, std::optional<QPoint> pointer) {
    if (readings.size() <= most) {
        return;
    }
    const std::size_t others = readings.size() - (most - 1);
    const auto distance = [&](const Reading& reading) {
        return std::abs(reading.point.value_or(QPointF()).y() - pointer.value_or(QPoint()).y());
    };
    while (readings.size() >= most) {
        readings.erase(std::ranges::max_element(readings, {}, distance));
    }
    readings.push_back({{}, QStringLiteral("and %1 more").arg(others)});
}

void paintReadings(QPainter& painter, const ChartFrame& frame, const QRect& area, double x,
                   const std::vector<Reading>& readings) {
    const QFontMetrics metrics(frame.look.font);
    int width = 0;
    for (const Reading& reading : readings) {
        width = std::max(width, (reading.stroke ? ChartLayout::kSampleWidth + 12 : 0) +
                                    metrics.horizontalAdvance(reading.label + reading.value) + 2);
    }
    width = std::min(width, area.width() / 2 - 2 * kReadingPadding);
    const int line = metrics.height() + 1;
    QRectF box(0, 0, width + 2 * kReadingPadding, line * static_cast<int>(readings.size()) + 8);
    const bool onRight = x + 12 + box.width() <= area.right();
    box.moveTopLeft({std::round(onRight ? x + 12 : x - 12 - box.width()),
                     std::min<double>(area.top() + 22, area.bottom() - box.height())});
    const Theme& colors = frame.look.colors;
    QColor fill = colors.card;
    fill.setAlpha(240);
    paintBox(painter, box, fill, colors.border, 5);
    QRectF row(box.left() + kReadingPadding, box.top() + 4, width, line);
    for (const Reading& reading : readings) {
        QRectF label = row;
        if (reading.stroke) {
            paintStroke(painter, row, *reading.stroke, colors);
            label.adjust(ChartLayout::kSampleWidth, 0,
                         -metrics.horizontalAdvance(reading.value) - 8, 0);
        }
        painter.setPen(colors.muted);
        painter.drawText(label, Qt::AlignVCenter,
                         metrics.elidedText(reading.label, Qt::ElideMiddle, qRound(label.width())));
        painter.setPen(colors.text);
        painter.drawText(row, Qt::AlignVCenter | Qt::AlignRight, reading.value);
        row.translate(0, line);
    }
}

void paintStepTag(QPainter& painter, const ChartFrame& frame, double x, std::int64_t step) {
    QString text = qt("step " + grouped(step));
    if (frame.scene.bucket > 1) {
        text += qt(", mean of " + grouped(frame.scene.bucket));
    }
    const QFontMetrics metrics(frame.look.font);
    QRectF tag(0, frame.layout.span.bottom() + 4, metrics.horizontalAdvance(text) + 14,
               metrics.height() + 4);
    tag.moveLeft(std::round(
        std::max(std::min(x - tag.width() / 2, frame.layout.size.width() - tag.width() - 2), 2.0)));
    paintBox(painter, tag, frame.look.colors.text, Qt::transparent, 4);
    painter.setPen(frame.look.colors.card);
    painter.drawText(tag, Qt::AlignCenter, text);
}

} // namespace

std::vector<Reading> readingsAt(const ChartFrame& frame, std::size_t plot,
                                const Crosshair& crosshair) {
    if (frame.scene.plots.at(plot).kind == FigurePlots::Timeline || frame.scene.plots[plot].heat) {
        return laneReadings(frame, crosshair);
    }
    const auto step = static_cast<double>(crosshair.step);
    std::vector<Reading> readings = curveReadings(frame, plot, step);
    const int lines = (frame.layout.plots.at(plot).area.height() - 8) /
                      (QFontMetrics(frame.look.font).height() + 1);
    keepNearest(readings, static_cast<std::size_t>(std::clamp(lines, 2, 10)), crosshair.pointer);
    const auto distance = [&](const Marker& marker) {
        return std::abs(frame.layout.xOf(marker.step) - frame.layout.xOf(step));
    };
    const auto marker = std::ranges::min_element(frame.scene.markers, {}, distance);
    if (plot == 0 && marker != frame.scene.markers.end() && distance(*marker) <= kReachPixels) {
        for (const QString& line : marker->lines) {
            readings.push_back({{}, line});
        }
    }
    return readings;
}

void paintCrosshair(QPainter& painter, const ChartFrame& frame, const Crosshair& crosshair) {
    const auto step = static_cast<double>(crosshair.step);
    if (!frame.scene.steps.contains(step) || frame.layout.span.isEmpty()) {
        return;
    }
    const double x = frame.layout.xOf(step);
    painter.setFont(frame.look.font);
    for (std::size_t plot = 0; plot < frame.scene.plots.size(); ++plot) {
        const QRect& area = frame.layout.plots.at(plot).area;
        painter.setRenderHint(QPainter::Antialiasing, false);
        painter.fillRect(QRectF(x, area.top(), 1, area.height()), frame.look.colors.muted);
        const std::vector<Reading> readings = readingsAt(frame, plot, crosshair);
        painter.setRenderHint(QPainter::Antialiasing);
        painter.setPen(QPen(frame.look.colors.card, 1.5));
        for (const Reading& reading : readings) {
            if (reading.point && reading.stroke) {
                painter.setBrush(reading.stroke->color);
                painter.drawEllipse(*reading.point, 4, 4);
            }
        }
        if (!readings.empty()) {
            paintReadings(painter, frame, area, x, readings);
        }
    }
    paintStepTag(painter, frame, x, crosshair.step);
}

} // namespace thaw
