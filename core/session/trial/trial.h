#pragma once

#include "core/session/run_export.h"
#include "core/session/trial/trial_branch.h"

namespace thaw {

struct TrialOrder {
    RunMoment start;
    std::filesystem::path folder;
    TrialQuestion question;
};

/// Leaves the run as it is, and writes "summary.csv" into the folder. The engine writes each
/// branch's result there too, so after a crash or Cancelled the same order goes on where it was. A
/// script that is running takes the steps itself.
TrialResult runTrial(BackendMaker make, const TrialOrder& order, const RunOptions& options = {});

/// What the work of a trial in the engine takes, with all that is frozen thawed.
struct TrialCost {
    double secondsAStep = 0;
    double secondsAValidation = 0;
    int atOnce = 1; ///< Branches.

    double secondsOf(const TrialQuestion& question) const;
};

/// Takes about a second, or three steps.
TrialCost measureTrialCost(BackendMaker make, const std::filesystem::path& run, RunOptions options);

/// Makes a row's branch on the run's own seed a run of its own, with its parent's history.
void keepTrialBranch(BackendMaker make, const TrialResult& result, const TrialRow& row,
                     const std::filesystem::path& folder, const RunOptions& options = {});

} // namespace thaw
