#include "core/record/checkpoint_folder.h"

#include "core/record/run_files.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace thaw {

namespace fs = std::filesystem;

fs::path checkpointFolder(const fs::path& run) {
    return run / "checkpoints";
}

fs::path checkpointFile(const fs::path& run, CheckpointEntry entry) {
    return checkpointFolder(run) / fmt::format("step-{:012}{}.safetensors", entry.step,
                                               entry.saved  ? "-saved"
                                               : entry.best ? "-best"
                                                            : "");
}

std::vector<CheckpointEntry> listCheckpoints(const fs::path& run) {
    constexpr std::string_view kPrefix = "step-";
    std::vector<CheckpointEntry> entries;
    for (const fs::path& file : entriesOf(checkpointFolder(run))) {
        const std::string name = file.filename();
        if (!name.starts_with(kPrefix)) {
            continue;
        }
        const CheckpointEntry entry{std::strtoll(name.c_str() + kPrefix.size(), nullptr, 10),
                                    name.ends_with("-saved.safetensors"),
                                    name.ends_with("-best.safetensors")};
        if (entry.step >= 0 && checkpointFile(run, entry).filename() == name) {
            entries.push_back(entry);
        }
    }
    // The best one of a step holds less of what happened there than another, so it comes first.
    std::ranges::sort(entries, {}, [](const CheckpointEntry& entry) {
        return std::tuple(entry.step, entry.saved, !entry.best);
    });
    return entries;
}

void thinCheckpoints(const fs::path& run) {
    constexpr std::size_t kLatestKept = 3;
    std::vector<CheckpointEntry> entries = listCheckpoints(run);
    std::erase_if(entries, [](const CheckpointEntry& entry) { return entry.saved || entry.best; });
    while (entries.size() > kMostAutomaticCheckpoints) {
        const auto missed = [&](std::size_t i) {
            const auto gap = static_cast<double>(entries[i + 1].step - entries[i - 1].step);
            return gap / std::sqrt(static_cast<double>(entries.back().step - entries[i].step));
        };
        std::size_t least = 1;
        for (std::size_t i = 2; i + kLatestKept < entries.size(); ++i) {
            least = missed(i) < missed(least) ? i : least;
        }
        std::error_code ignored;
        fs::remove(checkpointFile(run, entries[least]), ignored);
        entries.erase(entries.begin() + static_cast<std::ptrdiff_t>(least));
    }
}

} // namespace thaw
