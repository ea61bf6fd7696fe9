#pragma once

#include <QAction>
#include <QKeySequence>

#include <functional>

class QPushButton;

namespace thaw {

/// An action with a tooltip that names its shortcut. Its object name is its text, without the
/// ampersand and the ellipsis.
QAction* makeAction(QObject* parent, const QString& text, const QString& tip,
                    const QKeySequence& shortcut, std::function<void()> triggered);

/// Enables the action if `obstacle` is empty. Else it is greyed out, and its tooltip gives that
/// reason.
void enableUnless(QAction* action, const QString& obstacle);

QAction* makeSeparator(QObject* parent);

/// A button that triggers `action`, and follows its tooltip and whether it is enabled.
QPushButton* buttonFor(QAction* action, const QString& text, QWidget* parent = nullptr);

} // namespace thaw
