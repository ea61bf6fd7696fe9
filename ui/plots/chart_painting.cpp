#include "ui/plots/chart_painting.h"

#include "ui/plots/lane_painting.h"

#include <QPainter>

#include <algorithm>

namespace thaw {

namespace {

QColor faded(QColor color, double opacity) {
    color.setAlphaF(static_cast<float>(opacity));
    return color;
}

QColor colorOf(const Marker& marker, const Theme& colors) {
    return marker.muted ? colors.muted : mixed(colors.text, colors.muted, 0.3);
}

void paintMarkers(QPainter& painter, const ChartFrame& frame) {
    const ChartLayout& layout = frame.layout;
    const double width = frame.look.paper ? 0.7 : 1;
    for (const PlacedText& label : layout.markerLabels) {
        const Marker& marker = frame.scene.markers[label.index];
        const QColor color = colorOf(marker, frame.look.colors);
        const double x = edgeOf(frame, marker.step);
        QPen pen(faded(color, 0.6), width, Qt::SolidLine, Qt::FlatCap);
        if (!layout.key.empty()) {
            const QRectF ring = QRectF(label.rect).adjusted(0.5, 0.5, -0.5, -0.5);
            painter.setRenderHint(QPainter::Antialiasing);
            painter.setPen(pen);
            painter.setBrush(Qt::NoBrush);
            painter.drawEllipse(ring);
            painter.drawLine(QLineF(ring.center().x(), ring.bottom(), x + 0.5 * !frame.look.paper,
                                    layout.span.top()));
            painter.setRenderHint(QPainter::Antialiasing, frame.look.paper);
        }
        pen.setDashPattern({4, 3});
        for (std::size_t index = 0; index < layout.plots.size(); ++index) {
            const QRect& area = layout.plots[index].area;
            const int top = index == 0 && layout.key.empty() ? label.rect.top() : area.top();
            const QLineF line(x, top, x, layout.crowded ? area.top() + 4 : area.bottom());
            if (frame.scene.plots[index].heat) { // No one colour shows on all of its own.
                painter.setPen(QPen(frame.look.colors.card, width, Qt::SolidLine, Qt::FlatCap));
                painter.drawLine(line);
            }
            painter.setPen(pen);
            painter.drawLine(line);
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

double edgeOf(const ChartFrame& frame, double step) {
    return frame.look.paper ? frame.layout.xOf(step) : std::round(frame.layout.xOf(step));
}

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
    } else if (stroke.kind == Stroke::Kind::Dot) {
        painter.drawRect(QRectF(start.x() + kLength - 5, start.y() - 2, 4, 4));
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
    painter.setRenderHint(QPainter::Antialiasing, frame.look.paper);
    if (frame.scene.hasHeat()) {
        paintHeatKey(painter, frame);
    }
    paintMarkers(painter, frame);
}

void paintAboveCurves(QPainter& painter, const ChartFrame& frame) {
    const Theme& colors = frame.look.colors;
    QFont large = frame.look.heading;
    large.setPixelSize(QFontInfo(large).pixelSize() + 2);
    painter.setFont(large);
    painter.setPen(colors.text);
    painter.drawText(frame.layout.title, kOneLine,
                     QFontMetrics(large).elidedText(frame.scene.title, Qt::ElideRight,
                                                    frame.layout.title.width()));
    for (std::size_t index = 0; index < frame.scene.plots.size(); ++index) {
        const Plot& plot = frame.scene.plots.at(index);
        const PlotLayout& layout = frame.layout.plots.at(index);
        painter.setFont(frame.look.heading);
        painter.setPen(colors.text);
        painter.drawText(
            layout.title, kOneLine,
            painter.fontMetrics().elidedText(plot.title, Qt::ElideRight, layout.title.width() + 2));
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
    for (const PlacedText& entry : frame.layout.key) {
        painter.setPen(colorOf(frame.scene.markers[entry.index], colors));
        painter.drawText(entry.rect, kOneLine, entry.text);
    }
    QFont font = frame.look.font;
    font.setPixelSize(QFontInfo(font).pixelSize() - (frame.layout.key.empty() ? 0 : 2));
    painter.setFont(frame.layout.key.empty() ? frame.look.font : font);
    for (const PlacedText& label : frame.layout.markerLabels) {
        painter.setPen(colorOf(frame.scene.markers[label.index], colors));
        painter.drawText(label.rect, Qt::AlignHCenter | kOneLine, label.text);
    }
}

} // namespace thaw
