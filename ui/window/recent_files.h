#pragma once

#include <filesystem>
#include <vector>

namespace thaw {

/// The experiments and runs that were opened last, newest first. Some may be gone.
std::vector<std::filesystem::path> recentFiles();

void rememberFile(const std::filesystem::path& path);

/// Where the user wants new runs. Empty: in the standard place.
std::filesystem::path chosenRunsFolder();

void rememberRunsFolder(const std::filesystem::path& folder);

} // namespace thaw
