#pragma once

#include "core/session/backend.h"

namespace thaw {

/// The BackendMaker of the engine.
extern const BackendMaker makeTrainer; // NOLINT(readability-identifier-naming): it is called.

} // namespace thaw
