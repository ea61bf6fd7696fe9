#pragma once

class QMenu;
class QWidget;

namespace thaw {

/// Applies the light or dark look that the user chose last.
void applyStoredAppearance();

void addAppearanceMenu(QMenu& view);

void fillHelpMenu(QMenu& help, QWidget* window);

} // namespace thaw
