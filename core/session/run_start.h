#pragma once

#include "core/session/backend.h"

namespace thaw {

/// What a run is made of, as far as it has come, and how it was steered at its first step, before
/// any command. What a script has named since has the steering that it came with.
struct RunStart {
    Outline outline;
    Steering steering;
};

/// The engine's `inspect`.
using Inspect = Outline (*)(const Experiment& experiment, const DataInfo& fields);

/// Needs no data, and reads no tensor. A run of an earlier format has it worked out: by `inspect`
/// if it is the engine's, and failing that, by what the columns of its metrics tell. Throws only if
/// those cannot be read either.
RunStart readRunStart(const std::filesystem::path& run, Inspect inspect = nullptr);

/// Whether `readRunStart` finds it stored and intact.
bool storesItsStart(const std::filesystem::path& run);

/// Stores the back end's outline, and for what is new in it, the steering that it has now.
void writeRunStart(const std::filesystem::path& run, const Backend& backend);

} // namespace thaw
