#pragma once

#include "core/experiment/experiment.h"
#include "core/steer/steering.h"

namespace thaw {

/// The steering that an experiment's own keys give. Throws at a name that the outline lacks.
Steering startSteering(const Experiment& experiment, const Outline& outline);

/// `steering`, which a run of the experiment `before` has reached, with whatever `now` sets
/// otherwise than `before` did: a key that the user has changed is meant.
Steering withChangedKeys(Steering steering, const Experiment& before, const Experiment& now,
                         const Outline& outline);

/// Throws at the first entry whose command does not fit the outline.
void checkSchedule(std::span<const ScheduleEntry> entries, const Outline& outline);

} // namespace thaw
