#pragma once

#include "core/data/answers.h"
#include "core/steer/outline.h"

namespace thaw {

/// Checks an experiment's model, losses, objectives and schedule against the shapes of its fields,
/// and describes it. Allocates no weights and reads no file, so an editor can call it at each key.
Outline inspect(const Experiment& experiment, const DataInfo& fields);

/// What the prediction of each loss stands for, as that loss itself reads it. It is as cheap.
std::vector<OutputMeaning> meaningsOfLosses(const Experiment& experiment, const DataInfo& fields);

/// Whether a loss takes as probabilities what the version that wrote that format took as logits.
/// Never throws.
bool readsProbabilitiesOtherwise(const Experiment& experiment, const DataInfo& fields,
                                 std::int64_t format);

} // namespace thaw
