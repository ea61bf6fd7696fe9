#pragma once

#include "core/record/metrics_reader.h"
#include "core/record/run_folder.h"

#include <QString>

#include <chrono>

namespace thaw {

/// The first best value of the validated figure that a run is judged by.
struct BestFigure {
    std::optional<std::size_t> column;
    std::int64_t step = 0; ///< 0 while it has no value.
    float value = 0;
    std::chrono::steady_clock::time_point goodUntil; ///< For a run that is being trained.
};

/// A run as the Runs panel lists it.
struct ListedRun {
    RunSummary summary;
    LatestMetrics latest;
    BestFigure best;
    /// When its folder and its metrics were last written.
    std::pair<std::filesystem::file_time_type, std::filesystem::file_time_type> written;
};

/// The runs directly in `folders`, and `runs` themselves, newest first. Those of `known` whose
/// files have not changed are not read again. Never throws.
std::vector<ListedRun> scanRuns(const std::vector<std::filesystem::path>& folders,
                                std::vector<std::filesystem::path> runs,
                                const std::vector<ListedRun>& known);

/// A last loss or accuracy.
struct RunResult {
    Column column;
    QString label; ///< "error, validation".
    QString value; ///< "0.0123", "87.1%".
};

std::vector<RunResult> resultsOf(const LatestMetrics& latest);

/// Reads all the run's metrics. Never throws.
BestFigure bestFigureOf(const std::filesystem::path& run);

/// "error 0.11 at step 1,200", or nothing.
QString bestText(const BestFigure& best, const std::vector<Column>& columns);

} // namespace thaw
