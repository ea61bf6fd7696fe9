#include "ui/kit/actions.h"

#include "ui/kit/text.h"

#include <QPushButton>

namespace thaw {

QAction* makeAction(QObject* parent, const QString& text, const QString& tip,
                    const QKeySequence& shortcut, std::function<void()> triggered) {
    auto* action = new QAction(text, parent);
    action->setObjectName(QString(text).remove('&').remove(u'…'));
    action->setShortcut(shortcut);
    action->setToolTip(
        shortcut.isEmpty() ? tip : tip + " (" + shortcut.toString(QKeySequence::NativeText) + ')');
    QObject::connect(action, &QAction::triggered, action, std::move(triggered));
    return action;
}

void enableUnless(QAction* action, const QString& obstacle) {
    constexpr const char* kUsualTip = "usualTip";
    if (!action->property(kUsualTip).isValid()) {
        action->setProperty(kUsualTip, action->toolTip());
    }
    action->setEnabled(obstacle.isEmpty());
    action->setToolTip(obstacle.isEmpty() ? action->property(kUsualTip).toString()
                                          : plainTip(obstacle));
}

QAction* makeSeparator(QObject* parent) {
    auto* action = new QAction(parent);
    action->setSeparator(true);
    return action;
}

QPushButton* buttonFor(QAction* action, const QString& text, QWidget* parent) {
    auto* button = new QPushButton(text, parent);
    button->setObjectName(action->objectName());
    button->setAutoDefault(false);
    // A click leaves the focus where it was, so that Space still goes to the tree.
    button->setFocusPolicy(Qt::TabFocus);
    const auto follow = [action, button] {
        button->setEnabled(action->isEnabled());
        button->setToolTip(action->toolTip());
    };
    follow();
    QObject::connect(action, &QAction::changed, button, follow);
    QObject::connect(button, &QPushButton::clicked, action, &QAction::trigger);
    return button;
}

} // namespace thaw
