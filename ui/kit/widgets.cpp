#include "ui/kit/widgets.h"

#include "ui/kit/flat_style.h"
#include "ui/kit/text.h"
#include "ui/kit/theme.h"

#include <QAbstractButton>
#include <QHelpEvent>
#include <QLayout>
#include <QPainter>
#include <QToolTip>

namespace thaw {

QLabel* plainLabel(const QString& text, QWidget* parent) {
    auto* label = new QLabel(parent);
    label->setTextFormat(Qt::PlainText);
    label->setText(text);
    return label;
}

QLabel* mutedLabel(const QString& text, QWidget* parent) {
    QLabel* label = plainLabel(text, parent);
    label->setForegroundRole(QPalette::PlaceholderText);
    return label;
}

QLabel* headingLabel(const QString& text, QWidget* parent) {
    QLabel* label = plainLabel(text, parent);
    label->setFont(headingFont());
    return label;
}

void makePrimary(QAbstractButton* button) {
    button->setProperty(FlatStyle::kPrimary, true);
}

void clearLayout(QLayout& layout) {
    while (const std::unique_ptr<QLayoutItem> item{layout.takeAt(0)}) {
        item->widget()->hide();
        item->widget()->deleteLater();
    }
}

EmptyState::EmptyState(QWidget* host, QString title, QString hint) : QWidget(host) {
    setText(std::move(title), std::move(hint));
    host->installEventFilter(this);
}

void EmptyState::setText(QString title, QString hint) {
    m_title = std::move(title);
    m_hint = std::move(hint);
    setAccessibleName(m_title);
    setAccessibleDescription(m_hint);
    update();
}

bool EmptyState::eventFilter(QObject* /*watched*/, QEvent* event) {
    if (event->type() == QEvent::Resize) {
        setGeometry(parentWidget()->rect());
    }
    return false;
}

void EmptyState::showEvent(QShowEvent* /*event*/) {
    setGeometry(parentWidget()->rect());
    raise();
}

void EmptyState::paintEvent(QPaintEvent* /*event*/) {
    QPainter painter(this);
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(Qt::NoPen);
    painter.setBrush(theme().card);
    painter.drawRoundedRect(rect(), FlatStyle::kRadius, FlatStyle::kRadius);

    constexpr int kFlags = Qt::AlignHCenter | Qt::TextWordWrap;
    constexpr int kGap = 6;
    const int textWidth = std::min(width() - 32, 400);
    const QRect room((width() - textWidth) / 2, 0, textWidth, height());
    const int titleHeight =
        QFontMetrics(headingFont()).boundingRect(room, kFlags, m_title).height();
    const int hintHeight = fontMetrics().boundingRect(room, kFlags, m_hint).height();
    const int top = std::max(0, (height() - titleHeight - kGap - hintHeight) / 2);
    painter.setPen(theme().muted);
    painter.drawText(room.translated(0, top + titleHeight + kGap), kFlags, m_hint);
    painter.setPen(theme().text);
    painter.setFont(headingFont());
    painter.drawText(room.translated(0, top), kFlags, m_title);
}

ElidedLabel::ElidedLabel(QWidget* parent) : QLabel(parent) {
    setTextFormat(Qt::PlainText);
    setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
}

QSize ElidedLabel::minimumSizeHint() const {
    return {0, QLabel::minimumSizeHint().height()};
}

bool ElidedLabel::event(QEvent* event) {
    if (event->type() == QEvent::ToolTip && sizeHint().width() > width()) {
        QToolTip::showText(static_cast<QHelpEvent*>(event)->globalPos(), plainTip(text()), this);
        return true;
    }
    return QLabel::event(event);
}

void ElidedLabel::paintEvent(QPaintEvent* /*event*/) {
    QPainter painter(this);
    const QRect room = contentsRect();
    painter.drawText(room, static_cast<int>(alignment()),
                     fontMetrics().elidedText(text(), Qt::ElideRight, room.width()));
}

} // namespace thaw
