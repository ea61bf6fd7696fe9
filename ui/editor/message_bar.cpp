#include "ui/editor/message_bar.h"

#include "ui/style/painting.h"
#include "ui/style/text.h"
#include "ui/style/theme.h"
#include "ui/style/widgets.h"

#include <QBoxLayout>
#include <QMessageBox>
#include <QPainter>
#include <QPushButton>

namespace thaw {

MessageBar::MessageBar(QWidget* parent)
    : QWidget(parent), m_row(new QHBoxLayout(this)), m_words(plainLabel()) {
    m_words->setWordWrap(true);
    m_words->setMinimumWidth(1);
    m_words->setTextInteractionFlags(Qt::TextSelectableByMouse);
    m_row->setContentsMargins(26, 4, 5, 4);
    m_row->addWidget(m_words, 1);
    m_row->addStrut(QPushButton("").sizeHint().height());
}

void MessageBar::say(const QString& text, Tone tone) {
    constexpr int kLongest = 600;
    m_words->setText(text.size() > kLongest ? text.left(kLongest) + "…" : text);
    m_words->setToolTip(text.size() > kLongest ? plainTip(text.left(10 * kLongest)) : QString());
    m_tone = tone;
    show();
    update();
}

QString MessageBar::text() const {
    return m_words->text();
}

QPushButton* MessageBar::addButton(const QString& text, const QString& tip, const QString& name) {
    auto* button = new QPushButton(text);
    button->setToolTip(tip);
    button->setObjectName(name);
    button->setAutoDefault(false);
    m_row->addWidget(button);
    return button;
}

void MessageBar::paintEvent(QPaintEvent* /*event*/) {
    const QColor color = m_tone == Tone::Danger    ? theme().danger
                         : m_tone == Tone::Warning ? theme().warning
                         : m_tone == Tone::Good    ? theme().good
                                                   : theme().muted;
    const bool urgent = m_tone == Tone::Danger || m_tone == Tone::Warning;
    QPainter painter(this);
    paintBox(painter, rect(), mixed(theme().card, color, urgent ? 0.1 : 0),
             urgent ? mixed(theme().card, color, 0.4) : theme().border, 6);
    paintDot(painter, {14, height() / 2.0}, color);
}

int ask(QWidget* parent, const QString& title, const QString& text, const QStringList& answers) {
    QMessageBox box(QMessageBox::Question, title, text, QMessageBox::Cancel, parent);
    box.setTextFormat(Qt::PlainText);
    QList<QAbstractButton*> buttons;
    for (const QString& answer : answers) {
        buttons << box.addButton(answer, buttons.isEmpty() ? QMessageBox::AcceptRole
                                                           : QMessageBox::DestructiveRole);
    }
    box.exec();
    return static_cast<int>(buttons.indexOf(box.clickedButton()));
}

} // namespace thaw
