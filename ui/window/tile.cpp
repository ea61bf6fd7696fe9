#include "ui/window/tile.h"

#include "ui/kit/flat_style.h"
#include "ui/kit/painting.h"
#include "ui/kit/text.h"
#include "ui/kit/theme.h"

#include <QKeyEvent>
#include <QPainter>

namespace thaw {
namespace {

constexpr QMargins kTileMargins(14, 10, 14, 10);
constexpr int kTitleGap = 3;

} // namespace

Tile::Tile(const QString& title, const QString& hint, int lines, QWidget* parent)
    : QAbstractButton(parent), m_title(title), m_hint(hint), m_lines(lines) {
    setAccessibleName(title);
    setAccessibleDescription(hint);
    setToolTip(plainTip(title + '\n' + hint));
    setCursor(Qt::PointingHandCursor);
    setAttribute(Qt::WA_Hover);
    setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
}

QSize Tile::sizeHint() const {
    return QSize(200, fontMetrics().lineSpacing() * (1 + m_lines) + kTitleGap)
        .grownBy(kTileMargins);
}

void Tile::paintEvent(QPaintEvent* /*event*/) {
    const Theme& colors = theme();
    QPainter painter(this);
    paintBox(painter, rect(), isDown() || hasFocus() ? colors.frozenRow : colors.card,
             underMouse() || hasFocus() ? colors.accent : colors.border, FlatStyle::kRadius);
    const QRect room = rect().marginsRemoved(kTileMargins);
    const int line = fontMetrics().lineSpacing();
    QRect title(room.left(), room.top(), room.width(), line);
    if (m_dot) {
        paintDot(painter, {title.left() + 5.0, QRectF(title).center().y()},
                 colors.submodel(*m_dot));
        title.setLeft(title.left() + 17);
    }
    painter.setPen(colors.muted);
    painter.drawText(room.adjusted(0, line + kTitleGap, 0, 2), Qt::TextWordWrap,
                     m_lines > 1 ? m_hint
                                 : fontMetrics().elidedText(m_hint, Qt::ElideRight, room.width()));
    painter.setFont(headingFont());
    painter.setPen(colors.text);
    painter.drawText(title, Qt::AlignVCenter | Qt::TextSingleLine,
                     painter.fontMetrics().elidedText(m_title, Qt::ElideRight, title.width()));
}

void Tile::keyPressEvent(QKeyEvent* event) {
    if (event->key() == Qt::Key_Return || event->key() == Qt::Key_Enter) {
        click();
    } else {
        QAbstractButton::keyPressEvent(event);
    }
}

} // namespace thaw
