#include "ui/panels/histograms/histogram_view.h"

#include "core/base/text.h"
#include "ui/kit/text.h"
#include "ui/kit/theme.h"

#include <QPainter>

#include <algorithm>
#include <cmath>

namespace thaw {

void HistogramView::setRows(std::vector<HistogramRow> rows, std::size_t submodel) {
    m_rows = std::move(rows);
    m_submodel = submodel;
    setMinimumHeight(static_cast<int>(m_rows.size()) * 5 * QFontMetrics(smallFont()).height());
    update();
}

void HistogramView::setLogarithmic(bool logarithmic) {
    m_logarithmic = logarithmic;
    update();
}

QRectF HistogramView::boxOf(std::size_t row, bool gradients) const {
    constexpr double kGap = 18;
    const double tall = height() / static_cast<double>(m_rows.size());
    const double wide = (width() - kGap - 4) / 2;
    return QRectF(gradients ? wide + kGap : 0, static_cast<double>(row) * tall, wide, tall - 4)
        .toRect();
}

void HistogramView::paint(QPainter& painter) {
    const QColor color = theme().submodel(m_submodel);
    for (std::size_t row = 0; row < m_rows.size(); ++row) {
        const HistogramRow& shown = m_rows[row];
        paintHistogram(painter, boxOf(row, false), shown.weights, qt(shown.name), color);
        if (!m_gradientsKnown) {
            continue;
        }
        paintHistogram(painter, boxOf(row, true), shown.gradients,
                       shown.held ? "gradient, not applied" : "gradient",
                       mixed(theme().muted, theme().card, shown.held ? 0.55 : 0.1));
    }
}

void HistogramView::paintHistogram(QPainter& painter, const QRectF& box, const Histogram& histogram,
                                   const QString& title, const QColor& color) const {
    const double line = painter.fontMetrics().height();
    const QRectF plot = box.adjusted(0, line + 2, 0, -line - 1);
    const QString figures =
        histogram.notFinite > 0              ? qt(grouped(histogram.notFinite)) + " not finite"
        : histogram.bins.empty()             ? ""
        : histogram.zeros == histogram.count ? "all zero"
                                             : "σ " + numberText(histogram.deviation, 2);
    const QRectF heading(box.topLeft(), QSizeF(box.width(), line));
    painter.setPen(theme().text);
    paintElided(painter,
                heading.adjusted(0, 0, -painter.fontMetrics().horizontalAdvance(figures) - 6, 0),
                Qt::AlignLeft, title);
    painter.setPen(histogram.notFinite > 0 ? theme().danger : theme().muted);
    paintElided(painter, heading, Qt::AlignRight, figures);
    painter.setPen(theme().muted);
    painter.fillRect(QRectF(plot.left(), plot.bottom(), plot.width(), 1), theme().border);
    if (histogram.bins.empty()) {
        paintElided(painter, plot, Qt::AlignHCenter,
                    histogram.notFinite > 0 ? "" : "None reaches it");
        return;
    }
    const auto level = [&](Index count) {
        return m_logarithmic ? std::log1p(count) : static_cast<double>(count);
    };
    const double top = level(std::ranges::max(histogram.bins));
    const double bar = plot.width() / Histogram::kBins;
    for (int bin = 0; bin < Histogram::kBins; ++bin) {
        const Index count = histogram.bins[bin];
        const double tall = count == 0 ? 0 : std::max(1.0, level(count) / top * plot.height());
        painter.fillRect(QRectF(plot.left() + bin * bar, plot.bottom() - tall, bar - 0.7, tall),
                         color);
    }
    const QRectF axis(box.left(), plot.bottom() + 2, box.width(), line);
    const int digits = histogram.high - histogram.low < 0.1 * std::abs(histogram.high) ? 4 : 2;
    paintElided(painter, axis, Qt::AlignLeft, numberText(histogram.low, digits));
    paintElided(painter, axis, Qt::AlignHCenter,
                numberText((histogram.low + histogram.high) / 2, digits));
    paintElided(painter, axis, Qt::AlignRight, numberText(histogram.high, digits));
}

QString HistogramView::tipAt(const QPointF& position) const {
    for (std::size_t row = 0; row < m_rows.size(); ++row) {
        for (const bool gradients : {false, true}) {
            const QRectF box = boxOf(row, gradients);
            const Histogram& shown = gradients ? m_rows[row].gradients : m_rows[row].weights;
            if (!box.contains(position) || shown.bins.empty()) {
                continue;
            }
            const double step = (shown.high - shown.low) / Histogram::kBins;
            const int bin = std::min(
                static_cast<int>((position.x() - box.left()) / box.width() * Histogram::kBins),
                Histogram::kBins - 1);
            return QString(
                       "%1 of %2 from %3 to %4\nMean %5, standard deviation %6\n%7 exactly zero")
                .arg(qt(grouped(shown.bins[bin])), countText(shown.count, "number"),
                     numberText(shown.low + bin * step), numberText(shown.low + (bin + 1) * step),
                     numberText(shown.mean), numberText(shown.deviation), qt(grouped(shown.zeros)));
        }
    }
    return {};
}

} // namespace thaw
