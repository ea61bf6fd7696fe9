#pragma once

#include "core/engine/train/outline.h"
#include "core/engine/train/status.h"

#include <vector>

namespace thaw {

/// By variable: whether one of `names` selects it, under its own name or one tied to it.
std::vector<bool> selectedVariables(const Outline& outline, const Names& names);

/// A short list of names that selects exactly the variables marked.
Names namesOfVariables(const Outline& outline, const std::vector<bool>& marked);

/// Puts into `status` what `command` sets, without its consequences for the gradient's flow, so
/// that a click shows before a slow step has ended.
void anticipate(Status& status, const Outline& outline, const Command& command);

/// The commands that take `command` back, given the status before it. None if it would change
/// nothing, or if it forgets something.
std::vector<Command> inverseOf(const Command& command, const Outline& outline,
                               const Status& before);

} // namespace thaw
