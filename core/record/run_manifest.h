#pragma once

#include "core/record/run_folder.h"

namespace thaw {

/// What "run.json" holds.
struct RunManifest {
    std::string id;
    std::string name;
    std::int64_t created = 0;
    std::optional<RunParent> parent;
    std::int64_t firstStep = 0;
    Value setup;          ///< The version, kernels and data hashes that it began with.
    bool damaged = false; ///< Then the rest is made up from the folder.
};

/// With a new id and the present time.
RunManifest newManifest(std::string name);

/// Throws if the folder is not a run, or is of a later format.
RunManifest readManifest(const std::filesystem::path& run);
void writeManifest(const std::filesystem::path& run, const RunManifest& manifest);

} // namespace thaw
