#pragma once

#include <QStringList>

class QWidget;

namespace thaw {

/// Asks a question with Cancel and the given buttons, and shows `text` as it is. Returns the index
/// of the answer, or -1.
int ask(QWidget* parent, const QString& title, const QString& text, const QStringList& answers);

} // namespace thaw
