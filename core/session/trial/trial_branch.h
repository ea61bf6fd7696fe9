#pragma once

#include "core/session/sequencer.h"
#include "core/session/trial/trial_result.h"

// What every trial does, whoever takes its steps.

namespace thaw {

constexpr int kMostTrialSeeds = 100;
constexpr int kShortlistLength = 6;

/// Asks what commands would do to a run: each gets a short branch for each seed, as does a control.
struct TrialQuestion {
    std::int64_t steps = 1;
    int seeds = 3;
    Names candidates;                 ///< Commands as typed. None: thawing each of `frozenParts`.
    int points = 1;                   ///< How often a branch is measured, for its curve.
    int shortlist = kShortlistLength; ///< Of more frozen parts, a probe picks so many.

    Value toValue() const;
    static TrialQuestion from(const Value& stored);
};

/// The rows and steps of a trial from this state, in which the commands that are due have been
/// applied. Throws, at `place` or at the candidate, if there is nothing that could be compared.
TrialResult planTrial(Backend& backend, const TrialQuestion& question, const Place& place);

/// Sets what the plan measures: the column of `best_by`, or without validation the first objective.
/// A back end that names its columns as it goes is made to validate once.
void chooseMetric(TrialResult& plan, Backend& branch);

/// Gives the commands after the schedule's, and trains as the run would, but past any stop and
/// without recording. `progress` hears of every step.
BranchOutcome trainBranch(Sequencer sequencer, const std::vector<Command>& commands,
                          const TrialResult& plan, const Progress& progress);

} // namespace thaw
