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

std::string keptFileName(std::int64_t step, std::string_view id) {
    return fmt::format("step-{:012}-kept-{}.safetensors", step, id);
}

std::string partFileName(std::int64_t step, int rank, int ranks, std::string_view id) {
    return fmt::format("step-{:012}-rank-{}-of-{}-{}.safetensors", step, rank, ranks, id);
}

bool isKeptFile(const std::string& name) {
    return stepOfFile(name) && name.find("-kept-") != std::string::npos;
}

bool isCheckpointPart(const std::string& name) {
    return stepOfFile(name) && !rankOfFile(name).empty();
}

std::string rankOfFile(const std::string& name) {
    const std::size_t start = name.find("-rank-");
    return start == std::string::npos ? "" : name.substr(start, name.rfind('-') - start);
}

std::optional<std::int64_t> stepOfFile(const std::string& name) {
    constexpr std::string_view kPrefix = "step-";
    if (!name.starts_with(kPrefix) || !name.ends_with(".safetensors")) {
        return std::nullopt;
    }
    const std::int64_t step = std::strtoll(name.c_str() + kPrefix.size(), nullptr, 10);
    return step >= 0 && name.starts_with(fmt::format("step-{:012}", step)) ? std::optional(step)
                                                                           : std::nullopt;
}

std::vector<CheckpointEntry> listCheckpoints(const fs::path& run) {
    std::vector<CheckpointEntry> entries;
    for (const fs::path& file : entriesOf(checkpointFolder(run))) {
        const std::string name = file.filename();
        const CheckpointEntry entry{stepOfFile(name).value_or(0),
                                    name.ends_with("-saved.safetensors"),
                                    name.ends_with("-best.safetensors")};
        if (checkpointFile(run, entry).filename() == name) {
            entries.push_back(entry);
        }
    }
    // Of one step, the last in this order holds the most of what happened there.
    std::ranges::sort(entries, {}, [](const CheckpointEntry& entry) {
        return std::tuple(entry.step, !entry.best, !entry.saved);
    });
    return entries;
}

std::vector<CheckpointEntry> surplusCheckpoints(const fs::path& run) {
    std::vector<CheckpointEntry> surplus;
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
        surplus.push_back(entries[least]);
        entries.erase(entries.begin() + static_cast<std::ptrdiff_t>(least));
    }
    return surplus;
}

} // namespace thaw
