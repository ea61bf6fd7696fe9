#pragma once

#include "core/session/run_export.h"
#include "core/session/trial_result.h"

namespace thaw {

constexpr int kMostTrialSeeds = 100;

/// Asks what commands would do to a run: each gets a short branch for each seed, as does a control.
struct TrialOrder {
    RunMoment start;
    std::filesystem::path folder;
    std::int64_t steps = 1;
    int seeds = 3;
    Names candidates; ///< Commands as typed. None: those of `thawCandidates`.
    int points = 1;   ///< How often a branch is measured, for its curve.
};

/// Commands that each unfreeze a frozen submodel, or a frozen part of the only one. What no loss
/// that is on would teach is left out.
Names thawCandidates(const Outline& outline, const Status& status);

/// As a user would type it.
std::string commandText(const Command& command);

/// Only reads the run. It writes each branch's result into the folder, and at last "summary.csv";
/// so after a crash or Cancelled the same order goes on where it was.
TrialResult runTrial(BackendMaker make, const TrialOrder& order, const RunOptions& options = {});

/// Makes a row's branch on the run's own seed a run of its own, with its parent's history.
void keepTrialBranch(BackendMaker make, const TrialResult& result, const TrialRow& row,
                     const std::filesystem::path& folder, const RunOptions& options = {});

} // namespace thaw
