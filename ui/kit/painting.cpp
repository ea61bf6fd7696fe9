#include "ui/kit/painting.h"

#include "ui/kit/theme.h"

#include <QPainter>

namespace thaw {
namespace {

void paintStroke(QPainter& painter, const QPolygonF& points, const QColor& color, double width) {
    painter.save();
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(QPen(color, width, Qt::SolidLine, Qt::RoundCap, Qt::RoundJoin));
    painter.drawPolyline(points);
    painter.restore();
}

} // namespace

void paintBox(QPainter& painter, const QRectF& rect, const QColor& fill, const QColor& outline,
              double radius) {
    painter.save();
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(outline);
    painter.setBrush(fill);
    painter.drawRoundedRect(rect.adjusted(0.5, 0.5, -0.5, -0.5), radius, radius);
    painter.restore();
}

void paintChevron(QPainter& painter, const QPointF& centre, Qt::ArrowType direction,
                  const QColor& color) {
    const double sign = direction == Qt::UpArrow || direction == Qt::LeftArrow ? -1 : 1;
    const bool vertical = direction == Qt::UpArrow || direction == Qt::DownArrow;
    const QPointF tip = vertical ? QPointF(0, 1.75 * sign) : QPointF(1.75 * sign, 0);
    const QPointF side = vertical ? QPointF(3.5, 0) : QPointF(0, 3.5);
    paintStroke(painter, QList{centre - tip - side, centre + tip, centre - tip + side}, color, 1.4);
}

void paintCheckBox(QPainter& painter, const QRectF& rect, Qt::CheckState state, bool enabled,
                   bool hovered) {
    constexpr double kRadius = 3.5;
    const Theme& colors = theme();
    if (state == Qt::Unchecked) {
        const QColor outline = mixed(colors.muted, colors.card, enabled ? 0.35 : 0.7);
        paintBox(painter, rect, colors.card, hovered && enabled ? colors.accent : outline, kRadius);
        return;
    }
    const QColor fill = enabled ? colors.accent : mixed(colors.accent, colors.card, 0.5);
    paintBox(painter, rect, fill, fill, kRadius);
    const auto at = [&](double x, double y) {
        return rect.topLeft() + QPointF(x * rect.width(), y * rect.height());
    };
    paintStroke(painter,
                state == Qt::Checked ? QList{at(0.26, 0.53), at(0.43, 0.7), at(0.74, 0.32)}
                                     : QList{at(0.3, 0.5), at(0.7, 0.5)},
                Qt::white, 1.8);
}

void paintDot(QPainter& painter, const QPointF& centre, const QColor& color) {
    constexpr double kRadius = 5;
    paintBox(painter, QRectF(centre - QPointF(kRadius, kRadius), QSizeF(2 * kRadius, 2 * kRadius)),
             color, color, kRadius);
}

} // namespace thaw
