#include "ui/panels/live/canvas.h"

#include "ui/style/text.h"
#include "ui/style/theme.h"

#include <QHelpEvent>
#include <QPainter>
#include <QToolButton>
#include <QToolTip>

#include <cmath>

namespace thaw {

bool Canvas::event(QEvent* event) {
    if (event->type() != QEvent::ToolTip) {
        return QWidget::event(event);
    }
    const auto* help = static_cast<QHelpEvent*>(event);
    const QString tip = tipAt(help->pos());
    QToolTip::showText(help->globalPos(), tip.isEmpty() ? tip : plainTip(tip), this);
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

std::vector<Tick> roundTicks(double low, double high, double count) {
    const double rough = (high - low) / std::max(count, 2.0);
    if (!std::isnormal(rough) || rough < 1e-12 * std::abs(high)) {
        return {};
    }
    const double power = std::pow(10, std::floor(std::log10(rough)));
    const double lead = rough / power;
    const double step = power * (lead < 1.5 ? 1 : lead < 3.5 ? 2 : lead < 7.5 ? 5 : 10);
    const int digits =
        2 + static_cast<int>(std::log10(std::max(std::abs(low), std::abs(high)) / power));
    std::vector<Tick> ticks;
    for (auto i = std::llround(std::ceil(low / step)); static_cast<double>(i) * step <= high; ++i) {
        const double value = static_cast<double>(i) * step;
        ticks.push_back({value, numberText(value, digits)});
    }
    return ticks;
}

QToolButton* smallButton(const QString& text, const QString& tip, const QString& name) {
    auto* button = new QToolButton;
    button->setText(text);
    button->setToolTip(tip);
    button->setAccessibleName(tip);
    button->setObjectName(name);
    button->setAutoRaise(true);
    return button;
}

} // namespace thaw
