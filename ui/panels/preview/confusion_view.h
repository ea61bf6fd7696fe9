#pragma once

#include "ui/panels/live/canvas.h"
#include "ui/panels/preview/preview_contents.h"

namespace thaw {

/// True classes against predicted ones, shaded by the share of each true class.
class ConfusionView : public Canvas {
    Q_OBJECT

public:
    using Canvas::Canvas;

    void setContents(ConfusionContents contents);
    const ConfusionContents& contents() const { return m_contents; }

protected:
    void paint(QPainter& painter) override;
    QString tipAt(const QPointF& position) const override;

private:
    int classCount() const { return static_cast<int>(m_contents.classes.size()); }
    int rowTotal(int row) const;
    double nameWidth() const;
    QRectF cellOf(int row, int column) const;
    void paintNames(QPainter& painter) const;

    ConfusionContents m_contents;
    QRectF m_matrix; ///< As last painted.
};

} // namespace thaw
