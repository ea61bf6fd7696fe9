#include "ui/kit/banner.h"

#include "ui/kit/actions.h"
#include "ui/kit/flat_style.h"
#include "ui/kit/painting.h"
#include "ui/kit/text.h"
#include "ui/kit/theme.h"

#include <QHBoxLayout>
#include <QLabel>
#include <QMessageBox>
#include <QPainter>
#include <QPushButton>

namespace thaw {
namespace {

QColor colorOf(Banner::Tone tone) {
    switch (tone) {
    case Banner::Tone::Good:
        return theme().good;
    case Banner::Tone::Note:
        return theme().accent;
    case Banner::Tone::Warning:
        return theme().submodel(1);
    case Banner::Tone::Danger:
        return theme().danger;
    case Banner::Tone::Plain:
        break;
    }
    return theme().muted;
}

} // namespace

Banner::Banner(QWidget* parent)
    : QWidget(parent), m_row(new QHBoxLayout(this)), m_words(new QLabel(this)) {
    m_words->setTextFormat(Qt::RichText);
    m_words->setWordWrap(true);
    m_words->setTextInteractionFlags(Qt::TextSelectableByMouse);
    m_words->setFocusPolicy(Qt::NoFocus);
    // A long path must not widen the window.
    m_words->setMinimumWidth(1);
    m_row->setContentsMargins(26, 5, 5, 5);
    m_row->addWidget(m_words, 1);
    // The height holds still while buttons come and go.
    m_row->addStrut(QPushButton("").sizeHint().height());
}

Banner::Banner(Tone tone, const QString& title, const QString& message, QWidget* parent)
    : Banner(parent) {
    m_title = title;
    setMessage(tone, message);
}

void Banner::say(Tone tone, const QString& message) {
    setMessage(tone, message);
    show();
}

void Banner::setMessage(Tone tone, const QString& message) {
    constexpr int kMostLetters = 420;
    constexpr int kMostLines = 3;
    m_tone = tone;
    m_message = message;
    const QString shown = message.section('\n', 0, kMostLines - 1).left(kMostLetters);
    const bool cut = shown != message;
    const QString lead = m_title.isEmpty() ? ""
                                           : "<span style='font-weight:600'>" +
                                                 m_title.toHtmlEscaped() + ".</span> ";
    m_words->setText(lead + shown.toHtmlEscaped().replace('\n', "<br>") + (cut ? "…" : ""));
    if (cut && m_readAll == nullptr) {
        m_readAll =
            addButton(tr("Read all"), tr("Show the whole message"), [this] { showWhole(); });
    }
    if (m_readAll != nullptr) {
        m_readAll->setVisible(cut);
    }
    update();
}

QPushButton* Banner::addButton(const QString& text, const QString& tip,
                               std::function<void()> clicked) {
    QPushButton* button =
        buttonFor(makeAction(this, text, plainTip(tip), {}, std::move(clicked)), text);
    m_row->addWidget(button);
    return button;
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
    const QColor color = colorOf(m_tone);
    const bool tinted = m_tone != Tone::Plain && m_tone != Tone::Good;
    QPainter painter(this);
    paintBox(painter, rect(), mixed(colors.card, color, tinted ? 0.12 : 0),
             tinted ? mixed(colors.card, color, 0.45) : colors.border, FlatStyle::kRadius);
    paintDot(painter, {14, height() / 2.0}, color);
}

} // namespace thaw
