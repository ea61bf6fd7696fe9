#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace thaw {

/// The most automatic checkpoints that a run keeps, its first included.
constexpr std::size_t kMostAutomaticCheckpoints = 16;

struct CheckpointEntry {
    std::int64_t step = 0;
    bool saved = false; ///< By the user.
    bool best = false;  ///< It stays until a better one replaces it.

    auto operator<=>(const CheckpointEntry&) const = default;
};

std::filesystem::path checkpointFolder(const std::filesystem::path& run);
std::filesystem::path checkpointFile(const std::filesystem::path& run, CheckpointEntry entry);

/// Oldest first, by the names of the files alone. Never throws.
std::vector<CheckpointEntry> listCheckpoints(const std::filesystem::path& run);

/// The automatic checkpoints that must go so that few enough are left. The first and the latest
/// three stay, and the gaps between the others widen with age.
std::vector<CheckpointEntry> surplusCheckpoints(const std::filesystem::path& run);

// The other files of that folder, which are there for as long as a checkpoint needs them.

/// Of a checkpoint that has gone, but whose tensors others have borrowed.
std::string keptFileName(std::int64_t step, std::string_view id);
std::string partFileName(std::int64_t step, int rank, int ranks, std::string_view id);
bool isKeptFile(const std::string& name);
bool isCheckpointPart(const std::string& name);

/// "-rank-1-of-2" in a part's name, and nothing in any other.
std::string rankOfFile(const std::string& name);

/// By the name of any file that Thaw keeps in that folder.
std::optional<std::int64_t> stepOfFile(const std::string& name);

} // namespace thaw
