#pragma once

#include "core/engine/variables/registry.h"
#include "core/experiment/experiment.h"
#include "core/formats/tensor_stream.h"

namespace thaw {

/// Draws the variables from the experiment's seed, and reads those not `fresh` from its weights
/// file, if it names one. Throws if that has a tensor under one of the model's layers that the
/// layer lacks. Returns a note that lists its other spare tensors.
Names startWeights(const Experiment& experiment, Registry& registry);

/// Takes every variable and statistic that `skipped` does not select from a `state_dict`. Throws,
/// naming all of them, if some are missing or shaped otherwise. Other tensors are ignored.
void loadWeights(const TensorStreams& tensors, const Names& skipped, const Place& place,
                 Registry& registry);

} // namespace thaw
