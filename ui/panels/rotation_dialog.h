#pragma once

#include "core/base/names.h"

class QWidget;

namespace thaw {

class Controller;

/// Opens a dialog that starts or changes the rotation. Without `suggested` members it begins with
/// those of the present rotation, or else with the main parts of the model.
void askForRotation(Controller& controller, const Names& suggested, QWidget* parent);

} // namespace thaw
