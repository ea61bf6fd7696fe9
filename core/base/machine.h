#pragma once

#include <filesystem>
#include <optional>
#include <string_view>
#include <vector>

namespace thaw {

constexpr int kMostThreads = 256;

/// The cores that this process may run on, or fewer if a container's quota says so.
int defaultThreads();

/// The number after the word `key` in one of the kernel's files, or without a key its first word.
std::optional<double> numberIn(const std::filesystem::path& path, std::string_view key = {});

/// The folders of this process's control group and of those above it. Batch schedulers and
/// containers set their limits in any of them. Version 1 has a tree for each `controller`, such as
/// "memory"; its groups are given too. `root` stands for "/".
std::vector<std::filesystem::path> controlGroups(std::string_view controller,
                                                 const std::filesystem::path& root = "/");

/// The bytes that the strictest of these groups leaves, if any sets a limit.
std::optional<double> memoryGrantedBy(const std::vector<std::filesystem::path>& groups);

/// How many cores' time the strictest of these groups grants, if any sets a quota.
std::optional<double> coresGrantedBy(const std::vector<std::filesystem::path>& groups);

} // namespace thaw
