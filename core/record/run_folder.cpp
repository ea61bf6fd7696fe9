#include "core/record/run_folder.h"

#include "core/experiment/user_folder.h"
#include "core/formats/file_names.h"
#include "core/formats/safetensors.h"
#include "core/record/checkpoint_folder.h"
#include "core/record/run_files.h"
#include "core/record/run_lock.h"
#include "core/record/run_manifest.h"
#include "core/record/safe_output.h"

#include <sys/stat.h>

#include <algorithm>

namespace thaw {

namespace fs = std::filesystem;

namespace {

std::int64_t changeTimeOf(const fs::path& file) {
    struct stat status{};
    return stat(file.c_str(), &status) == 0 ? status.st_mtime : 0;
}

/// Letters and digits of any script, with a hyphen for each stretch of anything else.
std::string folderNameFor(std::string_view name) {
    constexpr std::size_t kLongest = 60;
    std::string slug;
    for (const unsigned char c : name) {
        const bool withinCharacter = (c & 0xC0) == 0x80;
        if (slug.size() >= kLongest && !withinCharacter) {
            break;
        }
        if (c >= 0x80 || std::isalnum(c) != 0) {
            slug += static_cast<char>(c >= 0x80 ? c : std::tolower(c));
        } else if (!slug.empty() && slug.back() != '-') {
            slug += '-';
        }
    }
    slug.erase(slug.find_last_not_of('-') + 1);
    return slug.empty() ? "run" : slug;
}

} // namespace

fs::path journalFile(const fs::path& run) {
    return run / "journal.jsonl";
}

fs::path metricsFile(const fs::path& run) {
    return run / "metrics.bin";
}

fs::path experimentFile(const fs::path& run) {
    return run / "experiment.toml";
}

PathKind kindOfPath(const fs::path& path) {
    std::error_code ignored;
    if (is_directory(path, ignored)) {
        return PathKind::Run;
    }
    return endingOf(path) == ".safetensors" ? PathKind::Checkpoint : PathKind::Experiment;
}

RunSummary summarizeRun(const fs::path& run) {
    RunManifest manifest = readManifest(run);
    const std::vector<CheckpointEntry> checkpoints = listCheckpoints(run);
    return {.folder = absoluteFolder(run),
            .id = std::move(manifest.id),
            .name = std::move(manifest.name),
            .created = manifest.damaged ? changeTimeOf(experimentFile(run)) : manifest.created,
            .changed = std::max(changeTimeOf(journalFile(run)), changeTimeOf(metricsFile(run))),
            .parent = std::move(manifest.parent),
            .firstStep = manifest.firstStep,
            .stepsDone =
                std::max(checkpoints.empty() ? 0 : checkpoints.back().step, lastMetricsStep(run)),
            .inUse = RunLock::held(run)};
}

std::vector<RunSummary> listRuns(const fs::path& folder) {
    std::vector<RunSummary> runs;
    for (const fs::path& path : entriesOf(folder)) {
        try {
            if (!path.filename().string().starts_with('.') && kindOfPath(path) == PathKind::Run) {
                runs.push_back(summarizeRun(path));
            }
        } catch (const Error&) { // NOLINT(bugprone-empty-catch): other folders may lie between.
        }
    }
    std::ranges::sort(runs, [](const RunSummary& a, const RunSummary& b) {
        return std::tie(a.created, a.folder) > std::tie(b.created, b.folder);
    });
    return runs;
}

void renameRun(const fs::path& run, const std::string& name) {
    constexpr std::size_t kLongest = 1000;
    if (name.find_first_not_of(" \t\n") == std::string::npos || name.size() > kLongest) {
        fail({run.string()}, "a run's name must not be blank, or longer than {} bytes", kLongest);
    }
    RunManifest manifest = readManifest(run);
    manifest.name = name;
    writeManifest(run, manifest);
}

Experiment runExperiment(const fs::path& run) {
    if (kindOfPath(run) == PathKind::Checkpoint) {
        return parseExperiment(openSafetensors(run).metadata["thaw.experiment"], run);
    }
    const std::optional<std::string> text = readRunExperiment(run);
    if (text) {
        return parseExperiment(*text, experimentFile(run));
    }
    const std::vector<CheckpointEntry> checkpoints = listCheckpoints(run);
    if (checkpoints.empty()) {
        fail({run.string()}, "has neither an intact experiment file nor a checkpoint");
    }
    return runExperiment(checkpointFile(run, checkpoints.back()));
}

fs::path standardRunsFolder() {
    return userDataFolder() / "runs";
}

fs::path freshRunFolder(const fs::path& folder, std::string_view name) {
    return unusedPath(folder / folderNameFor(name), "");
}

} // namespace thaw
