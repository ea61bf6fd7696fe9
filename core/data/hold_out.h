#pragma once

#include "core/data/field.h"

namespace thaw {

/// Moves a share of the training examples of fields that are drawn together to validation. The
/// clips of a sound file stay on one side. Both sides keep the order that the examples had.
void holdOut(const std::vector<Field*>& group, double share, const Random& random);

} // namespace thaw
