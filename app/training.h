#pragma once

#include "app/arguments.h"
#include "core/session/run_export.h"
#include "core/session/session.h"

namespace thaw::app {

RunOptions runOptions(const Arguments& arguments);

/// The experiment that was named, with `--set` and `--steps` applied. A run or a checkpoint in its
/// place is refused.
Experiment experimentOf(const Arguments& arguments);

/// Trains until the session's step limit or a stop signal, closes it and prints a summary. `shown`
/// is its folder as the user wrote it. Returns the exit status.
int trainToTheEnd(Session& session, const std::string& shown);

/// The last losses, accuracies and validation values of a run.
void printLastValues(const std::filesystem::path& run);

/// A finding, with its remedy as a line to put in the schedule at that step.
std::string findingText(const Finding& finding, std::int64_t step);

} // namespace thaw::app
