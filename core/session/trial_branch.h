#pragma once

#include "core/session/sequencer.h"

#include <atomic>

namespace thaw {

/// What all the branches of a trial share.
struct BranchCourse {
    std::size_t column = 0;          ///< That is measured.
    std::vector<std::int64_t> steps; ///< At which that is done. They end with the last.
};

/// What one of them gave.
struct BranchOutcome {
    double value = 0; ///< Not-a-number if it diverged.
    std::vector<double> curve;
    std::int64_t trainedParameters = 0;
    double msPerStep = 0;

    Value toValue() const;
    static BranchOutcome from(const Value& stored);
};

/// Is shared by the branches that run side by side.
struct BranchTally {
    std::atomic<std::int64_t> stepsDone = 0;
    std::atomic<bool> cancelled = false;
};

/// Gives the commands after the schedule's, and trains as the run would, but past any stop and
/// without recording. Throws Cancelled if told to.
BranchOutcome trainBranch(Sequencer sequencer, const std::vector<Command>& commands,
                          const BranchCourse& course, BranchTally& tally);

} // namespace thaw
