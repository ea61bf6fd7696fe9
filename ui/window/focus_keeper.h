#pragma once

class QApplication;

namespace thaw {

/// On X11 it is the window manager that gives a window the keyboard, and shortcuts work in no
/// other. So that they do on a bare display too, each window asks for the keyboard as it appears,
/// and hands it back to its parent as it goes.
void keepKeyboardFocus(QApplication& application);

} // namespace thaw
