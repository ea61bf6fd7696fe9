#pragma once

#include <QToolButton>

namespace thaw {

/// A small flat button for a panel's top row.
QToolButton* smallButton(const QString& text, const QString& tip, const QString& name);

} // namespace thaw
