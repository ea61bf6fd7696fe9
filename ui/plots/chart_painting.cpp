#include "ui/plots/chart_painting.h"

#include "ui/kit/painting.h"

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

/// Markers and the edges of lanes share it, so that on the screen they fall on the same pixel.
double edgeOf(const ChartFrame& frame, double step) {
    return frame.look.paper ? frame.layout.xOf(step) : std::round(frame.layout.xOf(step));
}

/// The lines are cut here, as not every file format clips or has patterns.
void paintHatch(QPainter& painter, const QRectF& rect, const Theme& colors) {
    constexpr double kPitch = 7;
    painter.fillRect(rect, mixed(colors.card, colors.frozenRow, 0.6));
    QList<QLineF> lines;
    for (auto count = static_cast<int>((rect.left() - rect.height()) / kPitch);
         count * kPitch < rect.right(); ++count) {
        const double foot = count * kPitch;
        const double from = std::max(foot, rect.left());
        const double to = std::min(foot + rect.height(), rect.right());
        if (from < to) {
            lines.append({from, rect.bottom() - (from - foot), to, rect.bottom() - (to - foot)});
        }
    }
    painter.save();
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(QPen(mixed(colors.muted, colors.card, 0.45), 0.7, Qt::SolidLine, Qt::FlatCap));
    painter.drawLines(lines);
    painter.restore();
}

void paintFrozenWord(QPainter& painter, const QRectF& rect, const Theme& colors) {
    const QFontMetrics metrics = painter.fontMetrics();
    QRectF word(0, 0, metrics.horizontalAdvance("frozen") + 8, rect.height());
    if (rect.width() > 1.5 * word.width() && rect.height() >= metrics.ascent() - 1) {
        word.moveCenter(rect.center());
        painter.fillRect(word, mixed(colors.card, colors.frozenRow, 0.6));
        painter.drawText(word, Qt::AlignHCenter | kOneLine, "frozen");
    }
}

void paintLane(QPainter& painter, const ChartFrame& frame, const Lane& lane, const QRectF& rect) {
    const Theme& colors = frame.look.colors;
    const auto partOf = [&](double from, double to) {
        return QRectF(QPointF(edgeOf(frame, from), rect.top()),
                      QPointF(edgeOf(frame, to), rect.bottom()));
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
            paintHatch(painter, part.adjusted(0, 0, 0, heightOf(span.frozen) - rect.height()),
                       colors);
        }
        if (span.frozen >= 1) {
            paintFrozenWord(painter, part, colors);
        }
        if (span.trained > 0) {
            painter.fillRect(part.adjusted(0, rect.height() - heightOf(span.trained), 0, 0),
                             lane.color);
        }
    }
}

void paintLanes(QPainter& painter, const ChartFrame& frame) {
    const QFontMetrics metrics(frame.look.font);
    double freeFrom = 0;
    painter.setPen(frame.look.colors.muted);
    for (std::size_t index = 0; index < frame.scene.lanes.size(); ++index) {
        const Lane& lane = frame.scene.lanes[index];
        const QRectF rect = frame.layout.laneRect(index);
        paintLane(painter, frame, lane, rect);
        if (rect.center().y() >= freeFrom) {
            freeFrom = rect.center().y() + metrics.height() - 1;
            const int left =
                frame.layout.laneLabelsLeft + lane.node.depth * ChartLayout::kLaneIndent;
            const QRectF label(left, rect.top(), rect.left() - 6 - left, rect.height());
            painter.drawText(
                label, kOneLine,
                metrics.elidedText(lane.label, Qt::ElideMiddle, qRound(label.width())));
            if (lane.node.branches && !frame.look.paper) {
                paintChevron(painter, {left - 8.0, label.center().y()},
                             lane.node.open ? Qt::DownArrow : Qt::RightArrow,
                             frame.look.colors.muted);
            }
        }
    }
}

QColor colorOf(const Marker& marker, const Theme& colors) {
    return marker.muted ? colors.muted : mixed(colors.text, colors.muted, 0.3);
}

void paintMarkerLines(QPainter& painter, const ChartFrame& frame) {
    const ChartLayout& layout = frame.layout;
    for (std::size_t index = 0; index < frame.scene.markers.size(); ++index) {
        const Marker& marker = frame.scene.markers[index];
        const auto label = std::ranges::find(layout.markerLabels, index, &PlacedText::index);
        const bool labelled = label != layout.markerLabels.end();
        const bool tick = layout.crowded && !labelled;
        QPen pen(faded(colorOf(marker, frame.look.colors), 0.6), frame.look.paper ? 0.7 : 1,
                 Qt::SolidLine, Qt::FlatCap);
        if (!tick) {
            pen.setDashPattern({4, 3});
        }
        painter.setPen(pen);
        const double x = edgeOf(frame, marker.step);
        for (const PlotLayout& plot : layout.plots) {
            int top = plot.area.top();
            if (labelled && top == layout.span.top()) {
                top = std::min(top, label->rect.top());
            }
            painter.drawLine(QLineF(x, top, x, tick ? top + 4 : plot.area.bottom()));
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
        paintStroke(painter, placed.rect, stroke, colors);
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

void paintEnds(QPainter& painter, const Plot& plot, const PlotLayout& layout, const Theme& colors) {
    for (const PlacedText& end : layout.ends) {
        const Curve& curve = plot.curves[end.index];
        // Text needs more contrast than a line.
        painter.setPen(mixed(curve.stroke.color, colors.text, curve.off ? 0.4 : 0.15));
        painter.drawText(end.rect, kOneLine, end.text);
    }
}

} // namespace

QPen penOf(const Stroke& stroke, double width) {
    static const std::array<QList<qreal>, 4> kDashes{{{6, 3}, {2, 2}, {8, 2.5, 2, 2.5}, {12, 4}}};
    QPen pen(stroke.color, width, Qt::SolidLine, Qt::FlatCap, Qt::BevelJoin);
    if (stroke.dashes > 0) {
        pen.setDashPattern(kDashes.at((stroke.dashes - 1) % kDashes.size()));
    }
    return pen;
}

void paintStroke(QPainter& painter, const QRectF& rect, const Stroke& stroke, const Theme& colors) {
    constexpr double kLength = ChartLayout::kSampleWidth - 7;
    const QPointF start(rect.left(), std::round(rect.center().y()));
    painter.save();
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(Qt::NoPen);
    painter.setBrush(stroke.color);
    if (stroke.kind == Stroke::Kind::Swatch) {
        painter.drawRect(QRectF(start.x(), start.y() - 5, kLength, 10));
    } else if (stroke.kind == Stroke::Kind::Hatch) {
        paintHatch(painter, QRectF(start.x(), start.y() - 5, kLength, 10), colors);
    } else if (stroke.kind == Stroke::Kind::Rings) {
        painter.setPen(QPen(stroke.color, 1.2));
        painter.setBrush(Qt::NoBrush);
        painter.drawEllipse(start + QPointF(kLength - 4, 0), 2.7, 2.7);
    } else {
        // The dashes must repeat within so short a line.
        painter.setPen(penOf(stroke, stroke.dashes > 0 ? 1.2 : 2));
        painter.drawLine(start, start + QPointF(kLength + (stroke.dashes > 0 ? 2 : 0), 0));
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
    for (std::size_t index = 0; index < frame.scene.plots.size(); ++index) {
        const Plot& plot = frame.scene.plots.at(index);
        const PlotLayout& layout = frame.layout.plots.at(index);
        painter.setFont(frame.look.heading);
        painter.setPen(colors.text);
        painter.drawText(layout.title, kOneLine, plot.title);
        painter.setFont(frame.look.font);
        paintLegend(painter, plot, layout, frame.look);
        paintEnds(painter, plot, layout, colors);
        painter.setPen(colors.muted);
        painter.drawText(layout.area, Qt::AlignCenter | Qt::TextWordWrap, plot.hint);
    }
    QString stepTitle = "step";
    if (frame.scene.loading) {
        stepTitle += QStringLiteral(" (%1% read)").arg(qRound(100 * *frame.scene.loading));
    }
    painter.drawText(frame.layout.stepTitle, Qt::AlignHCenter | kOneLine, stepTitle);
    for (const PlacedText& label : frame.layout.markerLabels) {
        painter.setPen(colorOf(frame.scene.markers[label.index], colors));
        painter.drawText(label.rect, Qt::AlignHCenter | kOneLine, label.text);
    }
}

} // namespace thaw
