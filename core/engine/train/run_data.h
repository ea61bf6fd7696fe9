#pragma once

#include "core/session/backend.h"

namespace thaw {

/// The data that a trainer is to have. For a checkpoint it throws NoRunData, with the reason, if
/// that is missing or has changed. For a start from trained weights it writes their `split_seed`
/// into the order's experiment, validates only on examples that they have not seen, and throws
/// SeenByWeights where that cannot be had.
std::shared_ptr<const Data> dataFor(BackendOrder& order);

} // namespace thaw
