#pragma once

#include <QWidget>

class QToolButton;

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

struct Tick {
    double value = 0;
    QString text;
};

/// Round numbers from `low` to `high`, about `count` of them.
std::vector<Tick> roundTicks(double low, double high, double count);

/// A small flat button for a panel's top row.
QToolButton* smallButton(const QString& text, const QString& tip, const QString& name);

} // namespace thaw
