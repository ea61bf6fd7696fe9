#include "ui/plots/chart_painting.h"

#include <QPainter>

#include <algorithm>

namespace thaw {

namespace {

constexpr int kOneLine = Qt::AlignVCenter | Qt::TextSingleLine | Qt::TextDontClip;
constexpr double kThinLane = 7; // Below this height a lane shows shares by shade.

QColor faded(QColor color, double opacity) {
    color.setAlphaF(static_cast<float>(opacity));
    return color;
}

void paintLane(QPainter& painter, const ChartFrame& frame, const Lane& lane, const QRectF& rect) {
    const Theme& colors = frame.look.colors;
    const auto partOf = [&](double from, double to) {
        return QRectF(QPointF(frame.layout.xOf(from), rect.top()),
                      QPointF(frame.layout.xOf(to), rect.bottom()));
    };
    // Steps that the run has not reached are paler than those in which it waited.
    painter.fillRect(rect, mixed(colors.grid, colors.card, 0.6));
    if (!lane.spans.empty()) {
        painter.fillRect(partOf(lane.spans.front().steps.from, lane.spans.back().steps.to),
                         colors.grid);
    }
    for (const LaneSpan& span : lane.spans) {
        const QRectF part = partOf(span.steps.from, span.steps.to);
        if (rect.height() < kThinLane) {
            const QColor held = mixed(colors.grid, colors.frozenLane, std::min(span.frozen, 1.0));
            const double share = span.trained > 0 ? std::min(0.25 + 0.75 * span.trained, 1.0) : 0;
            // Among so many hues the frozen lanes would be lost.
            painter.fillRect(part, mixed(held, mixed(colors.muted, lane.color, 0.15), share));
            continue;
        }
        // Any share at all stays visible: a small head may be all that trains.
        const auto heightOf = [&](double share) {
            return share > 0 ? std::clamp(share * rect.height(), 2.0, rect.height()) : 0;
        };
        if (span.frozen > 0) {
            painter.fillRect(part.adjusted(0, 0, 0, heightOf(span.frozen) - rect.height()),
                             colors.frozenLane);
        }
        if (span.trained > 0) {
            painter.fillRect(part.adjusted(0, rect.height() - heightOf(span.trained), 0, 0),
                             lane.color);
        }
    }
}

void paintLanes(QPainter& painter, const ChartFrame& frame) {
    const QFontMetrics metrics(frame.look.font);
    const int labelLeft = frame.layout.plots[kTimelinePlot].title.left() +
                          (frame.look.paper ? metrics.height() + 4 : 0);
    double freeFrom = 0;
    painter.setPen(frame.look.colors.muted);
    for (std::size_t index = 0; index < frame.scene.lanes.size(); ++index) {
        const Lane& lane = frame.scene.lanes[index];
        const QRectF rect = frame.layout.laneRect(index);
        paintLane(painter, frame, lane, rect);
        if (rect.center().y() >= freeFrom) {
            freeFrom = rect.center().y() + metrics.height() - 1;
            const QRectF label(labelLeft, rect.top(), rect.left() - 8 - labelLeft, rect.height());
            painter.drawText(
                label, Qt::AlignRight | kOneLine,
                metrics.elidedText(lane.label, Qt::ElideMiddle, qRound(label.width())));
        }
    }
}

QColor colorOf(const Marker& marker, const Theme& colors) {
    return marker.muted ? colors.muted : colors.link;
}

void paintMarkerLines(QPainter& painter, const ChartFrame& frame) {
    const ChartLayout& layout = frame.layout;
    for (std::size_t index = 0; index < frame.scene.markers.size(); ++index) {
        const Marker& marker = frame.scene.markers[index];
        const auto label = std::ranges::find(layout.markerLabels, index, &PlacedText::index);
        const bool labelled = label != layout.markerLabels.end();
        const bool tick = layout.crowded && !labelled;
        QPen pen(faded(colorOf(marker, frame.look.colors), 0.7), frame.look.paper ? 0.7 : 1,
                 Qt::SolidLine, Qt::FlatCap);
        if (!tick) {
            pen.setDashPattern({4, 3});
        }
        painter.setPen(pen);
        const double x = layout.xOf(marker.step);
        for (const PlotLayout& plot : layout.plots) {
            int top = plot.area.top();
            if (labelled && top == layout.span.top()) {
                top = std::min(top, label->rect.top());
            }
            if (!plot.area.isEmpty()) {
                painter.drawLine(QLineF(x, top, x, tick ? top + 4 : plot.area.bottom()));
            }
        }
    }
}

void paintLegend(QPainter& painter, const Plot& plot, const PlotLayout& layout,
                 const ChartLook& look) {
    const Theme& colors = look.colors;
    QFont font = painter.font();
    for (const PlacedText& placed : layout.legend) {
        const LegendEntry& entry = plot.legend[placed.index];
        Stroke stroke = entry.stroke;
        stroke.color = entry.shown ? stroke.color : mixed(stroke.color, colors.card, 0.7);
        paintStroke(painter, placed.rect, stroke);
        font.setStrikeOut(!entry.shown);
        painter.setFont(font);
        painter.setPen(entry.shown ? mixed(colors.text, colors.muted, 0.4)
                                   : mixed(colors.muted, colors.card, 0.3));
        painter.drawText(placed.rect.adjusted(ChartLayout::kSampleWidth, 0, 0, 0), kOneLine,
                         placed.text);
    }
    font.setStrikeOut(false);
    painter.setFont(font);
    painter.setPen(look.paper ? colors.muted : colors.link);
    painter.drawText(layout.more.rect, kOneLine, layout.more.text);
}

void paintUpright(QPainter& painter, QPointF centre, const QString& text) {
    painter.save();
    painter.translate(centre);
    painter.rotate(-90);
    painter.drawText(QRectF(-200, -20, 400, 40), Qt::AlignHCenter | kOneLine, text);
    painter.restore();
}

void paintAxisTitles(QPainter& painter, const Plot& plot, const PlotLayout& layout, int width) {
    const QFontMetrics metrics(painter.font());
    const double inset = layout.title.left() + metrics.height() / 2.0;
    const double middle = QRectF(layout.area).center().y();
    if (metrics.horizontalAdvance(plot.left.title) <= layout.area.height() + 10) {
        paintUpright(painter, {inset, middle}, plot.left.title);
    }
    if (plot.right) {
        paintUpright(painter, {width - inset, middle}, plot.right->title);
    }
}

} // namespace

QPen penOf(const Stroke& stroke, double width) {
    static const std::array<QList<qreal>, 4> kDashes{{{6, 3}, {2, 2}, {8, 2.5, 2, 2.5}, {12, 4}}};
    QPen pen(stroke.color, width, Qt::SolidLine, Qt::FlatCap, Qt::BevelJoin);
    if (stroke.kind == Stroke::Kind::Dotted) {
        pen.setDashPattern({1.5, 2.5});
    } else if (stroke.run > 0) {
        pen.setDashPattern(kDashes.at((stroke.run - 1) % kDashes.size()));
    }
    return pen;
}

void paintStroke(QPainter& painter, const QRectF& rect, const Stroke& stroke) {
    constexpr double kLength = ChartLayout::kSampleWidth - 7;
    const QPointF start(rect.left(), std::round(rect.center().y()));
    painter.save();
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(Qt::NoPen);
    painter.setBrush(stroke.color);
    if (stroke.kind == Stroke::Kind::Swatch) {
        painter.drawRect(QRectF(start.x(), start.y() - 5, kLength, 10));
    } else if (stroke.kind == Stroke::Kind::Dots) {
        painter.drawEllipse(start + QPointF(kLength - 5, 0), 2.7, 2.7);
    } else {
        // The dashes of a run must repeat within so short a line.
        painter.setPen(penOf(stroke, stroke.run > 0 ? 1.2 : 2));
        painter.drawLine(start, start + QPointF(kLength + (stroke.run > 0 ? 2 : 0), 0));
    }
    painter.restore();
}

void paintBelowCurves(QPainter& painter, const ChartFrame& frame) {
    painter.setFont(frame.look.font);
    painter.setRenderHint(QPainter::Antialiasing, false);
    paintLanes(painter, frame);
    paintMarkerLines(painter, frame);
}

void paintAboveCurves(QPainter& painter, const ChartFrame& frame) {
    const Theme& colors = frame.look.colors;
    for (std::size_t index = 0; index < kPlotCount; ++index) {
        const Plot& plot = frame.scene.plots.at(index);
        const PlotLayout& layout = frame.layout.plots.at(index);
        if (!plot.shown) {
            continue;
        }
        painter.setFont(frame.look.heading);
        painter.setPen(colors.text);
        painter.drawText(layout.title, kOneLine, plot.title);
        painter.setFont(frame.look.font);
        paintLegend(painter, plot, layout, frame.look);
        painter.setPen(colors.muted);
        painter.drawText(layout.area, Qt::AlignCenter | Qt::TextWordWrap, plot.hint);
        if (frame.look.paper) {
            paintAxisTitles(painter, plot, layout, frame.layout.size.width());
        }
    }
    QString stepTitle = "step";
    if (frame.scene.loading) {
        stepTitle += QStringLiteral(" (%1% read)").arg(qRound(100 * *frame.scene.loading));
    }
    painter.drawText(frame.layout.stepTitle, Qt::AlignHCenter | kOneLine, stepTitle);
    for (const PlacedText& label : frame.layout.markerLabels) {
        painter.fillRect(label.rect, faded(colors.card, 0.82));
        painter.setPen(colorOf(frame.scene.markers[label.index], colors));
        painter.drawText(label.rect, Qt::AlignHCenter | kOneLine, label.text);
    }
}

} // namespace thaw
