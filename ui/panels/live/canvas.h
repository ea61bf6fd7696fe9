#pragma once

#include <QWidget>

namespace thaw {

/// A widget that paints a small chart, and tells in a tooltip what lies under the pointer.
class Canvas : public QWidget {
public:
    using QWidget::QWidget;

protected:
    /// The painter is antialiased, and has the small font and the muted colour.
    virtual void paint(QPainter& painter) = 0;
    virtual QString tipAt(const QPointF& position) const = 0;

    bool event(QEvent* event) override;
    void paintEvent(QPaintEvent* event) override;
};

/// One line of text within `box`, with an ellipsis if it lacks room.
void paintElided(QPainter& painter, const QRectF& box, Qt::Alignment alignment,
                 const QString& text);

/// The same, reading upwards.
void paintUpright(QPainter& painter, const QRectF& box, Qt::Alignment alignment,
                  const QString& text);

} // namespace thaw
