#pragma once

#include "core/train/stepper.h"
#include "core/train/trainer.h"

namespace thaw {

TrainerState captureState(const Workbench& bench, const Stepper& stepper);

/// Checks all of the state before it changes anything.
void restoreState(const TrainerState& state, const Place& place, Workbench& bench,
                  Stepper& stepper);

} // namespace thaw
