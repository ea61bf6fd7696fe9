#pragma once

class QWidget;

namespace thaw {

class Controller;

/// Opens a dialog that asks where the open run's data is now, and opens the run again with it.
void askForDataPaths(Controller& controller, QWidget* parent);

} // namespace thaw
