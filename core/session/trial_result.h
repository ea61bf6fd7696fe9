#pragma once

#include "core/steer/command.h"

#include <filesystem>
#include <optional>
#include <span>

namespace thaw {

/// The mean of some values, and their sample standard deviation. Not-a-number where there is none.
struct Spread {
    double mean = 0;
    double sd = 0;

    static Spread of(std::span<const double> values);
};

/// One candidate, or the control.
struct TrialRow {
    std::string name;
    std::optional<Command> command;
    std::vector<double> values;              ///< By seed. Not-a-number if the branch diverged.
    std::vector<std::vector<double>> curves; ///< By seed, and parallel to the result's `steps`.
    std::int64_t trainedParameters = 0;
    double msPerStep = 0;

    // These are set by `rankTrial`.
    Spread value;
    Spread gain;         ///< Over the control, seed by seed. More is better.
    std::string verdict; ///< What the seeds cannot tell it from, or why it has no value.
};

struct TrialResult {
    std::filesystem::path run;
    std::int64_t firstStep = 0;
    std::int64_t records = 0; ///< Of the run's journal that had taken effect.
    std::string metric;
    bool maximize = false;
    std::vector<std::int64_t> steps; ///< At which the branches were measured.
    std::vector<TrialRow> rows;
    Names warnings;
};

/// Compares the rows, of which the first is the control, and puts the best first.
void rankTrial(TrialResult& result);

std::string trialSummaryCsv(const TrialResult& result);

} // namespace thaw
