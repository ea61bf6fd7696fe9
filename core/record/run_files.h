#pragma once

#include "core/base/files.h"
#include "core/record/run_folder.h"

namespace thaw {

/// The paths in a folder; none if it cannot be read.
std::vector<std::filesystem::path> entriesOf(const std::filesystem::path& folder);

/// Absolute, and without a slash at its end.
std::filesystem::path absoluteFolder(const std::filesystem::path& folder);

std::int64_t secondsSince1970();

std::filesystem::path manifestFile(const std::filesystem::path& run);

std::filesystem::path outlineFile(const std::filesystem::path& run);

/// Who may read a file that is added to the run: those who may list its checkpoints.
Readers readersOfRun(const std::filesystem::path& run);

/// What the run's trainer has last published of itself.
std::filesystem::path reportFile(const std::filesystem::path& run);

/// The run's experiment file, unless it is damaged or was edited.
std::optional<std::string> readRunExperiment(const std::filesystem::path& run);
void writeRunExperiment(const std::filesystem::path& run, std::string_view text);

/// All that Thaw itself keeps in a run's folder, the manifest first.
std::vector<std::filesystem::path> runFiles(const std::filesystem::path& run);

/// Lies in a folder while a run is being made or removed in it. Without a manifest beside it, the
/// other files of a run there are worth nothing.
std::filesystem::path unfinishedMark(const std::filesystem::path& run);
bool isUnfinished(const std::filesystem::path& run);

/// Removes what Thaw itself keeps in a run's folder. Cut short, it leaves a whole run or an
/// unfinished one.
void removeRunFiles(const std::filesystem::path& run);

/// The step of the last row of metrics, or 0.
std::int64_t lastMetricsStep(const std::filesystem::path& run);

/// Says that a run has no metrics after `step`, although it went further.
std::string lostMetricsWarning(const std::filesystem::path& run, std::int64_t step);

/// Throws unless `step` is one from `first` to `last`.
void requireStepOfRun(const std::filesystem::path& run, std::int64_t step, std::int64_t first,
                      std::int64_t last);

} // namespace thaw
