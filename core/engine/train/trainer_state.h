#pragma once

#include "core/engine/train/stepper.h"
#include "core/engine/train/trainer.h"

namespace thaw {

StreamedState captureState(const StepParts& parts, const Stepper& stepper);

/// Checks all of the state before it changes anything, and never holds two sets of moments.
void restoreState(const StreamedState& state, const Place& place, StepParts& parts,
                  Stepper& stepper);

} // namespace thaw
