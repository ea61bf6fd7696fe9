#include "ui/panels/live/canvas.h"

#include "ui/kit/text.h"
#include "ui/kit/theme.h"

#include <QHelpEvent>
#include <QPainter>
#include <QToolTip>

namespace thaw {

bool Canvas::event(QEvent* event) {
    if (event->type() != QEvent::ToolTip) {
        return QWidget::event(event);
    }
    const auto* help = static_cast<QHelpEvent*>(event);
    QToolTip::showText(help->globalPos(), plainTip(tipAt(help->pos())), this);
    return true;
}

void Canvas::paintEvent(QPaintEvent* /*event*/) {
    QPainter painter(this);
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setFont(smallFont());
    painter.setPen(theme().muted);
    paint(painter);
}

void paintElided(QPainter& painter, const QRectF& box, Qt::Alignment alignment,
                 const QString& text) {
    painter.drawText(box,
                     (alignment | Qt::AlignVCenter).toInt() | Qt::TextSingleLine | Qt::TextDontClip,
                     painter.fontMetrics().elidedText(text, Qt::ElideRight, qCeil(box.width())));
}

void paintUpright(QPainter& painter, const QRectF& box, Qt::Alignment alignment,
                  const QString& text) {
    painter.save();
    painter.translate(box.bottomLeft());
    painter.rotate(-90);
    paintElided(painter, {QPointF(), box.size().transposed()}, alignment, text);
    painter.restore();
}

} // namespace thaw
