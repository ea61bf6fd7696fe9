#include "ui/kit/fields.h"

#include "ui/kit/text.h"

#include <QKeyEvent>

namespace thaw {

namespace {

/// A field in which nothing is being typed leaves undoing to the window.
bool leavesToWindow(QEvent& event, const QLineEdit& field) {
    if (event.type() != QEvent::ShortcutOverride || field.isModified()) {
        return false;
    }
    const auto& key = static_cast<const QKeyEvent&>(event);
    return key.matches(QKeySequence::Undo) || key.matches(QKeySequence::Redo);
}

} // namespace

StepBox::StepBox(std::int64_t least, std::int64_t steps, QWidget* parent) : QDoubleSpinBox(parent) {
    setDecimals(0);
    setCorrectionMode(CorrectToNearestValue);
    setRange(static_cast<double>(least), 1e12);
    setSteps(steps);
    connect(this, &StepBox::editingFinished, this, [this] { lineEdit()->setModified(false); });
}

bool StepBox::event(QEvent* event) {
    return leavesToWindow(*event, *lineEdit()) || QDoubleSpinBox::event(event);
}

NumberField::NumberField(QWidget* parent) : QLineEdit(parent) {
    connect(this, &QLineEdit::editingFinished, this, [this] {
        if (isModified()) {
            const std::optional<double> typed = number();
            restore();
            emit entered(typed);
        }
    });
}

void NumberField::showNumber(std::optional<double> number) {
    if (std::exchange(m_shown, number) != number && !isModified()) {
        restore();
    }
}

std::optional<double> NumberField::number() const {
    return parseNumber(text());
}

void NumberField::restore() {
    const double number = m_shown.value_or(0);
    const bool round = number >= 1e5 && parseNumber(numberText(number)) == number;
    setText(!m_shown ? QString() : (round ? numberText(number) : exactText(number)));
    setCursorPosition(0); // The first digits matter, if there is no room for all.
}

bool NumberField::event(QEvent* event) {
    return leavesToWindow(*event, *this) || QLineEdit::event(event);
}

void NumberField::keyPressEvent(QKeyEvent* event) {
    if (event->key() == Qt::Key_Escape && isModified()) {
        restore();
    } else {
        QLineEdit::keyPressEvent(event);
    }
}

} // namespace thaw
