#pragma once

#include "ui/panels/histograms/histogram.h"
#include "ui/panels/live/canvas.h"

namespace thaw {

/// A variable a row, with its weights on the left and its gradients on the right.
class HistogramView : public Canvas {
    Q_OBJECT

public:
    using Canvas::Canvas;

    /// `submodel` picks the colour.
    void setRows(std::vector<HistogramRow> rows, std::size_t submodel);
    const std::vector<HistogramRow>& rows() const { return m_rows; }
    /// Without them, only the weights are drawn.
    void setGradientsKnown(bool known) { m_gradientsKnown = known; }
    void setLogarithmic(bool logarithmic);

protected:
    void paint(QPainter& painter) override;
    QString tipAt(const QPointF& position) const override;

private:
    QRectF boxOf(std::size_t row, bool gradients) const;
    void paintHistogram(QPainter& painter, const QRectF& box, const Histogram& histogram,
                        const QString& title, const QColor& color) const;

    std::vector<HistogramRow> m_rows;
    std::size_t m_submodel = 0;
    bool m_logarithmic = false;
    bool m_gradientsKnown = true;
};

} // namespace thaw
