#include "ui/panels/preview/point_view.h"

#include "ui/kit/painting.h"
#include "ui/kit/text.h"
#include "ui/kit/theme.h"
#include "ui/plots/axis.h"

#include <QPainter>

#include <cmath>

namespace thaw {

void PointView::setContents(PointContents contents) {
    m_contents = std::move(contents);
    update();
}

QTransform PointView::toPixels() const {
    const QRectF& bounds = m_contents.bounds;
    return QTransform::fromTranslate(m_plot.left(), m_plot.bottom())
        .scale(m_plot.width() / bounds.width(), -m_plot.height() / bounds.height())
        .translate(-bounds.left(), -bounds.top());
}

double PointView::legendWidth() const {
    double widest = 0;
    for (const auto& series : m_contents.series) {
        widest = std::max(widest, QFontMetricsF(smallFont()).horizontalAdvance(series.name));
    }
    return m_contents.series.size() < 2 ? 6 : std::min(widest + 26, width() / 4.0);
}

void PointView::paint(QPainter& painter) {
    if (!m_contents.bounds.isValid()) {
        return;
    }
    const double line = painter.fontMetrics().height();
    double ticks = 2 * line;
    const Axis up = exactAxis(m_contents.bounds.top(), m_contents.bounds.bottom(), height() / 36);
    for (const QString& label : up.ticks) {
        ticks = std::max<double>(ticks, painter.fontMetrics().horizontalAdvance(label));
    }
    m_plot = QRectF(rect()).adjusted(line + ticks + 8, 3, -legendWidth(), -2 * line - 2).toRect();
    const double even = m_plot.height() * m_contents.bounds.width() / m_contents.bounds.height();
    if (m_contents.sameUnits && even < m_plot.width()) {
        const double spare = std::round((m_plot.width() - std::max(even, m_plot.height())) / 2);
        m_plot.adjust(std::max(spare, 0.0), 0, -std::max(spare, 0.0), 0);
    }
    m_left = m_plot.left() - line - ticks - 8;
    paintRegions(painter);
    paintAxes(painter, up);
    paintLegend(painter);
    painter.setClipRect(m_plot);
    paintSeries(painter);
}

void PointView::paintRegions(QPainter& painter) const {
    const auto& regions = m_contents.regions;
    if (regions.side == 0) {
        return;
    }
    std::vector<QColor> colors;
    for (std::size_t label = 0; label < m_contents.series.size(); ++label) {
        colors.push_back(theme().submodel(label));
    }
    QImage image(regions.side, regions.side, QImage::Format_RGB32);
    auto* pixels = reinterpret_cast<QRgb*>(image.bits());
    for (std::size_t i = 0; i < regions.classes.size(); ++i) {
        const double strength = 0.14 + 0.24 * std::max(0.0, 2.0 * regions.confidence[i] - 1);
        pixels[i] = mixed(theme().card, colors[regions.classes[i]], strength).rgb();
    }
    painter.setRenderHint(QPainter::SmoothPixmapTransform);
    painter.drawImage(m_plot, image);
}

void PointView::paintAxes(QPainter& painter, const Axis& up) const {
    const double line = painter.fontMetrics().height();
    const QRectF& bounds = m_contents.bounds;
    const QTransform map = toPixels();
    const QColor grid = m_contents.regions.side == 0 ? theme().grid : Qt::transparent;
    const Axis across = exactAxis(bounds.left(), bounds.right(), qRound(m_plot.width() / 60));
    for (const auto [value, label] : across.ticks.asKeyValueRange()) {
        const double x = std::round(map.map(QPointF(value, 0)).x());
        painter.fillRect(QRectF(x, m_plot.top(), 1, m_plot.height()), grid);
        paintElided(painter, {x - 40, m_plot.bottom() + 2, 80, line}, Qt::AlignHCenter, label);
    }
    for (const auto [value, label] : up.ticks.asKeyValueRange()) {
        const double y = std::round(map.map(QPointF(0, value)).y());
        painter.fillRect(QRectF(m_plot.left(), y, m_plot.width(), 1), grid);
        paintElided(painter, {0, y - line / 2, m_plot.left() - 5, line}, Qt::AlignRight, label);
    }
    paintElided(painter, {m_plot.left(), m_plot.bottom() + line + 1, m_plot.width(), line},
                Qt::AlignHCenter, m_contents.across);
    paintUpright(painter, {m_left, m_plot.top(), line, m_plot.height()}, Qt::AlignHCenter,
                 m_contents.up);
    paintBox(painter, m_plot, Qt::transparent, theme().border, 0);
    if (m_contents.diagonal) {
        painter.setPen(QPen(theme().muted, 1, Qt::DashLine));
        painter.drawLine(m_plot.bottomLeft(), m_plot.topRight());
    }
}

void PointView::paintSeries(QPainter& painter) const {
    const QTransform map = toPixels();
    double count = 1;
    for (const auto& series : m_contents.series) {
        count += static_cast<double>(series.points.size());
    }
    // Few points are drawn large, and many so small that they stay apart.
    const double radius =
        std::clamp(std::sqrt(m_plot.width() * m_plot.height() / count) / 7, 1.7, 4.0);
    for (std::size_t index = 0; index < m_contents.series.size(); ++index) {
        const auto& series = m_contents.series[index];
        QColor color = theme().submodel(index);
        QPolygonF places;
        for (const QPointF& point : series.points) {
            if (std::isfinite(point.x()) && std::isfinite(point.y())) {
                places << map.map(point);
            }
        }
        if (series.line) {
            painter.setPen(QPen(color, 1.8, Qt::SolidLine, Qt::RoundCap));
            // Wide antialiased lines are drawn far sooner one by one.
            for (qsizetype i = 1; i < places.size(); ++i) {
                painter.drawLine(places[i - 1], places[i]);
            }
            continue;
        }
        color.setAlphaF(0.8F);
        painter.setPen(Qt::NoPen);
        painter.setBrush(color);
        for (const QPointF& place : places) {
            painter.drawEllipse(place, radius, radius);
        }
    }
}

void PointView::paintLegend(QPainter& painter) const {
    const double line = painter.fontMetrics().height() + 2;
    QRectF entry(m_plot.right() + 22, m_plot.top(), legendWidth() - 22, line);
    for (std::size_t index = 0; m_contents.series.size() > 1 && index < m_contents.series.size() &&
                                entry.bottom() <= height();
         ++index) {
        paintDot(painter, {entry.left() - 9, entry.center().y()}, theme().submodel(index));
        painter.setPen(theme().text);
        paintElided(painter, entry, Qt::AlignLeft, m_contents.series[index].name);
        entry.translate(0, line);
    }
}

QString PointView::tipAt(const QPointF& position) const {
    const QTransform map = toPixels();
    QString tip;
    double nearest = 12;
    for (const auto& series : m_contents.series) {
        for (const QPointF& point : series.points) {
            const double distance = QLineF(map.map(point), position).length();
            if (distance < nearest) {
                nearest = distance;
                tip = QString("%1\n%2: %3\n%4: %5")
                          .arg(series.name, m_contents.across, numberText(point.x(), 4),
                               m_contents.up, numberText(point.y(), 4));
            }
        }
    }
    return tip;
}

} // namespace thaw
