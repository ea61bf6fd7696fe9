#pragma once

#include "core/record/run_folder.h"

namespace thaw {

/// The experiments and runs that were opened last, newest first. Some may be gone.
std::vector<std::filesystem::path> recentFiles();

void rememberFile(const std::filesystem::path& path);

/// The last few runs in which something has happened, the one changed last first. On any thread.
std::vector<RunSummary> latestRuns(const std::filesystem::path& folder,
                                   const std::vector<std::filesystem::path>& recent);

/// Where the user wants new runs. Empty: in the standard place.
std::filesystem::path chosenRunsFolder();

void rememberRunsFolder(const std::filesystem::path& folder);

} // namespace thaw
