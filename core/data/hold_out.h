#pragma once

#include "core/data/field.h"

namespace thaw {

/// Moves a share of the training examples of fields that are drawn together to validation. The
/// clips of a sound file stay on one side. Both sides keep the order that the examples had. With a
/// `stratum`, which is one of the fields, that share is taken of each of its classes. No example
/// that is `seen` moves, and SeenByWeights is thrown if that leaves under half of the share.
/// Returns whether each example moved.
std::vector<bool> holdOut(const std::vector<Field*>& group, double share, const Field* stratum,
                          const Random& random, const std::vector<bool>& seen, Overlap& overlap);

/// Leaves those that are `seen` out of the validation examples, or throws SeenByWeights if most
/// are.
void leaveOutSeen(const std::vector<Field*>& group, const std::vector<bool>& seen);

} // namespace thaw
