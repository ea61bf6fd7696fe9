#pragma once

#include <cstdint>
#include <filesystem>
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

/// Removes automatic checkpoints until few enough are left. The first and the latest three stay,
/// and the gaps between the others widen with age.
void thinCheckpoints(const std::filesystem::path& run);

} // namespace thaw
