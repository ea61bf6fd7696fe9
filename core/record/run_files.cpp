#include "core/record/run_files.h"

#include "core/base/files.h"
#include "core/base/text.h"
#include "core/formats/toml.h"
#include "core/record/checkpoint_folder.h"
#include "core/record/checksum.h"
#include "core/record/journal.h"
#include "core/record/metrics_reader.h"
#include "core/record/run_lock.h"

#include <ctime>
#include <fstream>

namespace thaw {

namespace fs = std::filesystem;

namespace {

std::string experimentHeading(std::string_view text) {
    return fmt::format("# The experiment as it ran. To change it, edit a copy. Checksum {}\n",
                       textChecksum(text));
}

} // namespace

std::vector<fs::path> entriesOf(const fs::path& folder) {
    std::vector<fs::path> paths;
    std::error_code problem;
    for (fs::directory_iterator entry(folder, problem); !problem && entry != end(entry);
         entry.increment(problem)) {
        paths.push_back(entry->path());
    }
    return paths;
}

fs::path absoluteFolder(const fs::path& folder) {
    std::error_code problem;
    fs::path path = absolute(folder, problem);
    if (fs::path real = weakly_canonical(path, problem); !problem) {
        path = std::move(real);
    }
    return path.has_filename() ? path : path.parent_path();
}

std::int64_t secondsSince1970() {
    return std::time(nullptr);
}

fs::path manifestFile(const fs::path& run) {
    return run / "run.json";
}

fs::path outlineFile(const fs::path& run) {
    return run / "outline.json";
}

Readers readersOfRun(const fs::path& run) {
    std::error_code ignored;
    return (status(checkpointFolder(run), ignored).permissions() | Readers::owner_all) &
           Readers::all;
}

fs::path reportFile(const fs::path& run) {
    return run / "status.json";
}

std::optional<std::string> readRunExperiment(const fs::path& run) {
    try {
        const std::string bytes = readFile(experimentFile(run), kMostTomlBytes);
        std::string text = bytes.substr(bytes.find('\n') + 1);
        return bytes.starts_with(experimentHeading(text)) ? std::optional(std::move(text))
                                                          : std::nullopt;
    } catch (const Error&) {
        return std::nullopt;
    }
}

void writeRunExperiment(const fs::path& run, std::string_view text) {
    writeFile(experimentFile(run), experimentHeading(text).append(text), readersOfRun(run));
}

std::vector<fs::path> runFiles(const fs::path& run) {
    return {manifestFile(run),   checkpointFolder(run),
            experimentFile(run), journalFile(run),
            metricsFile(run),    lockFile(run),
            reportFile(run),     journalEndFile(journalFile(run)),
            outlineFile(run),    run / "fits.json",
            run / "sequel.json"};
}

fs::path unfinishedMark(const fs::path& run) {
    return run / ".thaw-unfinished.partial";
}

bool isUnfinished(const fs::path& run) {
    std::error_code ignored;
    return exists(unfinishedMark(run), ignored) && !exists(manifestFile(run), ignored);
}

void removeRunFiles(const fs::path& run) {
    std::error_code ignored;
    std::ofstream(unfinishedMark(run)).close();
    for (const fs::path& entry : runFiles(run)) {
        remove_all(entry, ignored);
    }
    remove(unfinishedMark(run), ignored);
}

std::int64_t lastMetricsStep(const fs::path& run) {
    try {
        return latestMetrics(metricsFile(run)).step;
    } catch (const Error&) {
        return 0;
    }
}

std::string lostMetricsWarning(const fs::path& run, std::int64_t step) {
    return fmt::format(
        "{} is damaged: the metrics after step {} are lost, and a replay makes them again.",
        metricsFile(run).string(), grouped(step));
}

void requireStepOfRun(const fs::path& run, std::int64_t step, std::int64_t first,
                      std::int64_t last) {
    if (step < first || step > last) {
        fail({run.string()}, "has no step {}: it goes from step {} to step {}", grouped(step),
             grouped(first), grouped(last));
    }
}

} // namespace thaw
