#pragma once

#include "core/steer/steering.h"

// What follows from a script's description of its model, which is `Outline` of the binding: the
// outline itself, with the flags, rates and weights that the script has set.

namespace thaw {

/// Without its losses. Throws if the description is not of a model that Thaw can show.
Outline scriptOutline(const Value& described);

/// How the script steers by itself.
Steering scriptSteering(const Value& described, const Outline& outline);

double describedLossWeight(const Value& described, const std::string& loss);

/// `start`, with all that `steering` says of the variables, losses and objectives that both
/// outlines have. `first` is what the latter started from.
Steering carriedOver(const Steering& steering, const Steering& first, const Outline& from,
                     Steering start, const Outline& to);

/// The changes of rates and losses' weights from one description to the other.
std::vector<Command> changedSettings(const Value& before, const Value& now);

/// The variables of `now` whose flags differ from those `before`.
VariableSet changedFlags(const Value& before, const Value& now);

/// Throws, at `place`, at the first variable that differs, or optimizer if they count.
void requireSameModel(const Outline& then, const Outline& now, bool optimizers, const Place& place);

} // namespace thaw
