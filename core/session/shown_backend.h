#pragma once

#include "core/session/backend.h"

namespace thaw {

/// A back end that takes no steps, made from the outline that a run has stored. It stands in where
/// the run's checkpoints are gone, or the engine is not at hand. `order` has the checkpoint. For a
/// run that has stored no outline, `make` builds the model to find it, if the data is there.
std::unique_ptr<Backend> makeShownBackend(const std::filesystem::path& run, BackendOrder order,
                                          BackendMaker make);

} // namespace thaw
