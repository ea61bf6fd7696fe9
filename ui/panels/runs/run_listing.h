#pragma once

#include "core/record/metrics_reader.h"
#include "core/record/run_folder.h"

#include <QString>

#include <chrono>

namespace thaw {

/// A run as the Runs panel lists it.
struct ListedRun {
    RunSummary summary;
    LatestMetrics latest;
    QString best;
    /// When its folder and its metrics were last written.
    std::pair<std::filesystem::file_time_type, std::filesystem::file_time_type> written;
    std::chrono::steady_clock::time_point bestGoodUntil; ///< While it is being trained.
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

bool isValidated(const Column& column);
/// Whether it is a loss, an accuracy, or what a script measures.
bool isResult(const Column& column);

RunResult resultOf(const Column& column, double value);
std::vector<RunResult> resultsOf(const LatestMetrics& latest);

/// "error 0.11 at step 1,200", or nothing. It reads all the run's metrics, and never throws.
QString bestText(const std::filesystem::path& run);

} // namespace thaw
