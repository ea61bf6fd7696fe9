#pragma once

#include <filesystem>
#include <optional>
#include <vector>

namespace thaw {

constexpr int kMostThreads = 256;

/// The cores that this process may run on, or fewer if a container's quota says so.
int defaultThreads();

/// The folders of this process's control group and of those above it. Batch schedulers and
/// containers set their limits in any of them.
std::vector<std::filesystem::path> controlGroups();

/// How many cores' time the strictest of these groups grants, if any sets a quota.
std::optional<double> coresGrantedBy(const std::vector<std::filesystem::path>& groups);

} // namespace thaw
