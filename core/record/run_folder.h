#pragma once

#include "core/experiment/experiment.h"

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace thaw {

std::filesystem::path journalFile(const std::filesystem::path& run);
std::filesystem::path metricsFile(const std::filesystem::path& run);
std::filesystem::path experimentFile(const std::filesystem::path& run);

/// What a path that a user wants to open stands for, by its looks alone.
enum class PathKind { Experiment, Run, Checkpoint };
PathKind kindOfPath(const std::filesystem::path& path);

/// The run that a branch came from.
struct RunParent {
    std::string id;
    std::string name;      ///< As it was then.
    std::int64_t step = 0; ///< The two share this many steps.
};

/// What a list of runs shows. Reading it touches no checkpoint and no data.
struct RunSummary {
    std::filesystem::path folder; ///< Absolute.
    std::string id;               ///< Stays when the run is moved or renamed.
    std::string name;
    std::int64_t created = 0; ///< Seconds since 1970.
    std::int64_t changed = 0;
    std::optional<RunParent> parent;
    std::int64_t firstStep = 0; ///< Above 0 if it was begun from a checkpoint.
    std::int64_t stepsDone = 0;
    bool inUse = false; ///< A session, in this process or another, writes to it.
};

/// Throws if the folder is not a run.
RunSummary summarizeRun(const std::filesystem::path& run);

/// The runs directly in a folder, newest first. Never throws.
std::vector<RunSummary> listRuns(const std::filesystem::path& folder);

/// Changes the name that the run is shown by, and not its folder. It may be in use.
void renameRun(const std::filesystem::path& run, const std::string& name);

/// The experiment as it ran.
Experiment runExperiment(const std::filesystem::path& run);

/// "$XDG_DATA_HOME/thaw/runs", by default under "~/.local/share". It may not exist yet.
std::filesystem::path standardRunsFolder();

/// A path in `folder` that is not taken, made from `name`: "two-branches-3".
std::filesystem::path freshRunFolder(const std::filesystem::path& folder, std::string_view name);

} // namespace thaw
