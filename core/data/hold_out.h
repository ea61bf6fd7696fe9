#pragma once

#include "core/data/field.h"

namespace thaw {

/// Moves a share of the training examples of fields that are drawn together to validation. The
/// clips of a sound file stay on one side. Both sides keep the order that the examples had. With a
/// `stratum`, which is one of the fields, that share is taken of each of its classes.
void holdOut(const std::vector<Field*>& group, double share, const Field* stratum,
             const Random& random);

} // namespace thaw
