#pragma once

// Curves as QCustomPlot takes them. Only the chart includes this, as that header is slow to
// compile.

#include "ui/plots/axis.h"

#include <qcustomplot.h>

namespace thaw {

/// Qt takes some fifty times as long over a smooth line that is more than a pixel wide. So on the
/// screen a bold line is a hairline, drawn a few times side by side.
class HairlineGraph : public QCPGraph {
public:
    using QCPGraph::QCPGraph;

    std::vector<QPointF> offsets; ///< None: the pen is used as it is.

protected:
    QRect clipRect() const override { return QCPGraph::clipRect().adjusted(-5, -5, 5, 5); }

    void drawLinePlot(QCPPainter* painter, const QVector<QPointF>& lines) const override {
        if (painter->pen().style() == Qt::NoPen) {
            return;
        }
        painter->save();
        applyDefaultAntialiasingHint(painter);
        if (offsets.empty()) {
            drawStretches(*painter, lines);
        }
        for (const QPointF& offset : offsets) {
            painter->translate(offset);
            drawStretches(*painter, lines);
            painter->translate(-offset);
        }
        painter->restore();
    }

private:
    static void drawStretches(QPainter& painter, const QVector<QPointF>& points) {
        for (auto start = points.begin(); start < points.end();) {
            const auto end = std::find_if(
                start, points.end(), [](const QPointF& point) { return std::isnan(point.y()); });
            if (end - start > 1) {
                painter.drawPolyline(&*start, static_cast<int>(end - start));
            }
            start = end == points.end() ? end : end + 1;
        }
    }
};

/// One number of each sample. Values are bounded here, since not every file format clips.
inline QVector<QCPGraphData> graphData(const Curve& curve, const Axis& axis,
                                       double Sample::* number) {
    QVector<QCPGraphData> data;
    data.reserve(std::ssize(curve.samples));
    for (const Sample& sample : curve.samples) {
        data.append({sample.step, sample.isGap() ? NAN : axis.bounded(sample.*number)});
    }
    return data;
}

/// The smoothed values, without what lies beyond the axis.
inline QVector<QCPGraphData> clippedData(const Curve& curve, const Axis& axis) {
    const auto scaled = [&](double value) { return axis.log ? std::log(value) : value; };
    QVector<QCPGraphData> data;
    Sample before{0, NAN};
    for (const Sample& sample : curve.samples) {
        const bool rising = sample.value > before.value;
        for (const double edge : {rising ? axis.low : axis.high, rising ? axis.high : axis.low}) {
            const double share = (scaled(edge) - scaled(before.value)) /
                                 (scaled(sample.value) - scaled(before.value));
            if (curve.stroke.kind == Stroke::Kind::Line && share > 0 && share < 1) {
                data.append({std::lerp(before.step, sample.step, share), edge});
            }
        }
        data.append({sample.step, axis.bounded(sample.value) == sample.value ? sample.value : NAN});
        before = sample;
    }
    return data;
}

/// A line through the least and the greatest value of each sample.
inline QVector<QCPGraphData> zigzagData(const Curve& curve, const Axis& axis) {
    const auto lows = graphData(curve, axis, &Sample::low);
    const auto highs = graphData(curve, axis, &Sample::high);
    QVector<QCPGraphData> data;
    data.reserve(2 * lows.size());
    for (qsizetype index = 0; index < lows.size(); ++index) {
        const bool rising = index % 2 == 0;
        data.append(rising ? lows[index] : highs[index]);
        if (lows[index].value < highs[index].value) {
            data.append(rising ? highs[index] : lows[index]);
        }
    }
    return data;
}

} // namespace thaw
