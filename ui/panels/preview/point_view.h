#pragma once

#include "ui/panels/live/canvas.h"
#include "ui/panels/preview/preview_contents.h"

namespace thaw {

struct Axis;

/// Points and lines on two axes, over the regions of a classifier if there are any.
class PointView : public Canvas {
    Q_OBJECT

public:
    using Canvas::Canvas;

    void setContents(PointContents contents);
    const PointContents& contents() const { return m_contents; }

protected:
    void paint(QPainter& painter) override;
    QString tipAt(const QPointF& position) const override;

private:
    QTransform toPixels() const;
    double legendWidth() const;
    void paintRegions(QPainter& painter) const;
    void paintAxes(QPainter& painter, const Axis& up) const;
    void paintSeries(QPainter& painter) const;
    void paintLegend(QPainter& painter) const;

    PointContents m_contents;
    QRectF m_plot;     ///< As last painted.
    double m_left = 0; ///< Of the upright axis name.
};

} // namespace thaw
