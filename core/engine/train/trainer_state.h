#pragma once

#include "core/engine/train/stepper.h"
#include "core/engine/train/trainer.h"

namespace thaw {

TrainerState captureState(const StepParts& parts, const Stepper& stepper);

/// Checks all of the state before it changes anything.
void restoreState(const TrainerState& state, const Place& place, StepParts& parts,
                  Stepper& stepper);

} // namespace thaw
