#include "ui/style/banner.h"

#include "ui/style/actions.h"
#include "ui/style/flat_style.h"
#include "ui/style/painting.h"
#include "ui/style/text.h"
#include "ui/style/theme.h"

#include <QHBoxLayout>
#include <QLabel>
#include <QMessageBox>
#include <QPainter>
#include <QPushButton>

namespace thaw {

Banner::Banner(Tone tone, const QString& title, const QString& message, QWidget* parent)
    : QWidget(parent), m_tone(tone), m_title(title), m_message(message),
      m_row(new QHBoxLayout(this)) {
    constexpr int kMostLetters = 420;
    constexpr int kMostLines = 3;
    const QString shown = message.section('\n', 0, kMostLines - 1).left(kMostLetters);
    const QString lead =
        title.isEmpty() ? ""
                        : "<span style='font-weight:600'>" + title.toHtmlEscaped() + ".</span> ";
    auto* label = new QLabel(this);
    label->setTextFormat(Qt::RichText);
    label->setText(lead + shown.toHtmlEscaped().replace('\n', "<br>") +
                   (shown == message ? "" : "…"));
    label->setWordWrap(true);
    label->setTextInteractionFlags(Qt::TextSelectableByMouse);
    label->setFocusPolicy(Qt::NoFocus);
    // A long path must not widen the window.
    label->setMinimumWidth(1);
    m_row->setContentsMargins(12, 6, 6, 6);
    m_row->addWidget(label, 1);
    if (shown != message) {
        addButton(tr("Read all"), tr("Show the whole message"), [this] { showWhole(); });
    }
}

void Banner::addButton(const QString& text, const QString& tip, std::function<void()> clicked) {
    m_row->addWidget(
        buttonFor(makeAction(this, text, plainTip(tip), {}, std::move(clicked)), text));
}

void Banner::showWhole() {
    auto* box = new QMessageBox(QMessageBox::NoIcon, m_title, {}, QMessageBox::Close, window());
    box->setAttribute(Qt::WA_DeleteOnClose);
    box->setTextFormat(Qt::PlainText);
    constexpr int kMostLetters = 1500;
    box->setText(m_message.left(kMostLetters));
    if (m_message.size() > kMostLetters) {
        box->setDetailedText(m_message);
    }
    box->open();
}

void Banner::paintEvent(QPaintEvent* /*event*/) {
    const Theme& colors = theme();
    QColor color = m_tone == Tone::Note ? colors.accent : colors.danger;
    if (m_tone == Tone::Warning) {
        color = colors.submodel(1);
    }
    QPainter painter(this);
    paintBox(painter, rect(), mixed(colors.card, color, 0.12), mixed(colors.card, color, 0.45),
             FlatStyle::kRadius);
}

} // namespace thaw
