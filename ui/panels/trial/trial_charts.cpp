#include "ui/panels/trial/trial_charts.h"

#include "core/base/text.h"
#include "ui/kit/painting.h"
#include "ui/kit/text.h"
#include "ui/kit/theme.h"
#include "ui/plots/axis.h"
#include "ui/plots/figure.h"

#include <QPainter>

#include <cmath>

namespace thaw {
namespace {

QString trialRowName(const TrialRow& row) {
    return row.command ? qt(describe(*row.command, Tense::Order)) : QObject::tr("Control");
}

QColor trialColor(const TrialResult& trial, std::size_t index, const Theme& colors) {
    return trial.rows[index].command ? colors.series(index + 1) : colors.muted;
}

double reachOf(const Spread& spread) {
    return std::isnan(spread.sd) ? 0 : spread.sd;
}

/// By point, as far as every seed has a value.
std::vector<Spread> meanCurve(const TrialRow& row) {
    std::vector<Spread> points;
    for (std::size_t point = 0; point < row.curves.front().size(); ++point) {
        std::vector<double> values;
        values.reserve(row.curves.size());
        for (const std::vector<double>& curve : row.curves) {
            values.push_back(curve[point]);
        }
        const Spread spread = Spread::of(values);
        if (!std::isfinite(spread.mean)) {
            break;
        }
        points.push_back(spread);
    }
    return points;
}

} // namespace

QString trialTitle(const TrialResult& trial) {
    return QObject::tr("%1 after %2 from step %3, on %4")
        .arg(qt(trial.metric), countText(trial.steps.back() - trial.firstStep, "step"),
             qt(grouped(trial.firstStep)), countText(std::ssize(trial.rows[0].values), "seed"));
}

QStringList trialHeadings() {
    return {QObject::tr("Command"), QObject::tr("Gain over the control"), QObject::tr("Gain"),
            QObject::tr("Trains"), QObject::tr("ms a step")};
}

QStringList trialCells(const TrialRow& row) {
    QString gain;
    if (row.command && !std::isnan(row.gain.mean)) {
        gain = numberText(row.gain.mean) +
               (std::isnan(row.gain.sd) ? "" : " ± " + numberText(row.gain.sd, 2));
    }
    return {trialRowName(row),
            {},
            gain,
            qt(shortCount(row.trainedParameters)),
            numberText(row.msPerStep)};
}

void paintTrialGain(QPainter& painter, const QRectF& area, const TrialResult& trial,
                    std::size_t index, const Theme& colors) {
    double low = 0;
    double high = 0;
    for (const TrialRow& row : trial.rows) {
        low = std::fmin(low, row.gain.mean - reachOf(row.gain));
        high = std::fmax(high, row.gain.mean + reachOf(row.gain));
    }
    const QRectF room = area.adjusted(24, 0, -8, 0);
    const auto xOf = [&](double gain) {
        return room.left() + (high > low ? (gain - low) / (high - low) : 0) * room.width();
    };
    const double y = area.center().y();
    const Spread& gain = trial.rows[index].gain;
    painter.save();
    painter.setRenderHint(QPainter::Antialiasing);
    paintDot(painter, {area.left() + 10, y}, trialColor(trial, index, colors));
    painter.setPen(colors.muted);
    painter.drawLine(QLineF(xOf(0), area.top(), xOf(0), area.bottom()));
    if (!std::isnan(gain.mean)) {
        painter.fillRect(
            QRectF(QPointF(xOf(0), y - 6), QPointF(xOf(gain.mean), y + 6)).normalized(),
            trialColor(trial, index, colors));
    }
    if (gain.sd > 0) {
        const double left = xOf(gain.mean - gain.sd);
        const double right = xOf(gain.mean + gain.sd);
        painter.setPen(colors.text);
        painter.drawLines(QList<QLineF>{
            {left, y, right, y}, {left, y - 3, left, y + 3}, {right, y - 3, right, y + 3}});
    }
    painter.restore();
}

void paintTrialCurves(QPainter& painter, const QRectF& area, const TrialResult& trial,
                      const Theme& colors, int chosen) {
    std::vector<std::vector<Spread>> curves;
    double low = HUGE_VAL;
    double high = -HUGE_VAL;
    for (const TrialRow& row : trial.rows) {
        for (const Spread& point : curves.emplace_back(meanCurve(row))) {
            low = std::min(low, point.mean - reachOf(point));
            high = std::max(high, point.mean + reachOf(point));
        }
    }
    if (low > high) {
        return;
    }
    const double margin = std::max({(high - low) / 20, std::abs(high) * 1e-5, 1e-30});
    const Axis values = exactAxis(low - margin, high + margin, 6);
    const Axis steps = stepAxis(
        {static_cast<double>(trial.firstStep), static_cast<double>(trial.steps.back())}, 6);
    const QRectF plot = area.adjusted(64, 28, -28, -40);
    const auto xOf = [&](double step) { return plot.left() + steps.shareOf(step) * plot.width(); };
    const auto yOf = [&](double value) {
        return plot.bottom() - values.shareOf(value) * plot.height();
    };
    painter.save();
    for (const auto [value, label] : values.ticks.asKeyValueRange()) {
        painter.setPen(colors.grid);
        painter.drawLine(QLineF(plot.left(), yOf(value), plot.right(), yOf(value)));
        painter.setPen(colors.muted);
        painter.drawText(QRectF(area.left(), yOf(value) - 10, 58, 20),
                         Qt::AlignRight | Qt::AlignVCenter, label);
    }
    painter.setPen(colors.muted);
    for (const auto [step, label] : steps.ticks.asKeyValueRange()) {
        painter.drawText(QRectF(xOf(step) - 50, plot.bottom() + 2, 100, 18), Qt::AlignCenter,
                         label);
    }
    painter.drawText(QRectF(plot.left(), plot.bottom() + 20, plot.width(), 18), Qt::AlignCenter,
                     QObject::tr("Step"));
    painter.drawText(QRectF(plot.left(), area.top() + 4, plot.width(), 20), Qt::AlignVCenter,
                     QObject::tr("%1: mean ± standard deviation").arg(qt(trial.metric)));
    painter.setRenderHint(QPainter::Antialiasing);
    for (std::size_t index = curves.size(); index-- > 0;) {
        QPolygonF line;
        QPolygonF band;
        for (std::size_t point = 0; point < curves[index].size(); ++point) {
            const Spread& at = curves[index][point];
            const double x = xOf(static_cast<double>(trial.steps[point]));
            line << QPointF(x, yOf(at.mean));
            band.prepend({x, yOf(at.mean - reachOf(at))});
            band.append({x, yOf(at.mean + reachOf(at))});
        }
        const QColor color = trialColor(trial, index, colors);
        painter.setPen(Qt::NoPen);
        painter.setBrush(QColor(color.red(), color.green(), color.blue(), 48));
        // Many bands would only hide each other.
        if (curves.size() <= 4 || !trial.rows[index].command ||
            std::cmp_equal(index, std::max(chosen, 0))) {
            painter.drawPolygon(band);
        }
        painter.setPen(QPen(color, std::cmp_equal(index, chosen) ? 2.5 : 1.25,
                            trial.rows[index].command ? Qt::SolidLine : Qt::DashLine));
        painter.drawPolyline(line);
        painter.setPen(QPen(color, 4, Qt::SolidLine, Qt::RoundCap));
        painter.drawPoints(line);
    }
    painter.restore();
}

Figure trialFigure(const TrialResult& trial) {
    constexpr int kWidth = 642;
    constexpr int kLine = 22;
    constexpr int kCurvesHeight = 260;
    constexpr std::array<double, 6> kEdges{8, 200, 410, 520, 575, kWidth};
    const Theme& colors = lightTheme();
    Figure figure{{}, QPicture(), trialTitle(trial)};
    QPainter painter(&figure.picture);
    QFont font = smallFont();
    font.setPixelSize(11);
    painter.setFont(font);
    int top = 4;
    const auto write = [&](const QString& text, double left, double right, const QColor& color) {
        painter.setPen(color);
        painter.drawText(
            QRectF(left, top, right - left, kLine), Qt::AlignVCenter,
            QFontMetricsF(font).elidedText(text.simplified(), Qt::ElideMiddle, right - left - 4));
    };
    const auto writeRow = [&](const QStringList& cells, const QColor& color) {
        for (qsizetype i = 0; i < cells.size(); ++i) {
            write(cells[i], kEdges[i], kEdges[i + 1], color);
        }
        top += kLine;
    };
    write(figure.title, kEdges[0], kWidth, colors.text);
    top += kLine;
    writeRow(trialHeadings(), colors.muted);
    for (std::size_t index = 0; index < trial.rows.size(); ++index) {
        paintTrialGain(painter, QRectF(kEdges[1], top, kEdges[2] - kEdges[1], kLine), trial, index,
                       colors);
        writeRow(trialCells(trial.rows[index]), colors.text);
    }
    const QRectF room(kEdges[0], top + 4, kWidth - 2 * kEdges[0], 3 * kLine);
    QRectF used;
    painter.setPen(colors.text);
    painter.drawText(room, Qt::TextWordWrap, qt(trial.verdict), &used);
    top += qRound(used.height()) + 8;
    paintTrialCurves(painter, QRectF(0, top, kWidth, kCurvesHeight), trial, colors, -1);
    painter.end();
    figure.size = {kWidth, top + kCurvesHeight};
    return figure;
}

} // namespace thaw
