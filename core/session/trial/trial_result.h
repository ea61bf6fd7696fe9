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

/// What one branch gave.
struct BranchOutcome {
    double value = 0; ///< Not-a-number if it diverged.
    std::vector<double> curve;
    std::int64_t trainedParameters = 0;
    double msPerStep = 0;

    Value toValue() const;
    static BranchOutcome from(const Value& stored);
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
    Spread gain;        ///< Over the control, seed by seed. More is better.
    bool helps = false; ///< The seeds can tell that gain from chance.

    /// That of the next seed.
    void add(const BranchOutcome& outcome);
};

/// Until its branches are trained, its rows have no values, and it is the trial's plan.
struct TrialResult {
    std::filesystem::path run;
    std::int64_t firstStep = 0;
    std::int64_t records = 0; ///< Of the run's journal that had taken effect.
    std::string metric;
    bool maximize = false;
    std::vector<std::int64_t> steps; ///< At which the branches are measured.
    std::vector<TrialRow> rows;
    Names passedOver;  ///< The frozen parts that a probe kept off the shortlist.
    bool lent = false; ///< A script took the steps.
    Names warnings;

    // These are set by `rankTrial`.
    std::string verdict;
    std::optional<std::size_t> advised; ///< The row to adopt, if the seeds speak for one.

    /// Without the run, the warnings and the ranking.
    Value toValue() const;
    static TrialResult from(const Value& stored);
};

/// Compares the rows with the control, and puts the best first.
void rankTrial(TrialResult& result);

/// A table for each row, by the headings of "summary.csv". One that diverged has no "mean", and
/// with one seed there is no "sd"; those are not-a-number.
Value::Array trialSummary(const TrialResult& result);
std::string trialSummaryCsv(const TrialResult& result);

} // namespace thaw
