#pragma once

#include "core/data/field_info.h"
#include "core/experiment/experiment.h"
#include "core/steer/outline.h"

namespace thaw {

/// Checks an experiment's model, losses, objectives and schedule against the shapes of its fields,
/// and describes it. Allocates no weights and reads no file, so an editor can call it at each key.
Outline inspect(const Experiment& experiment, const DataInfo& fields);

} // namespace thaw
