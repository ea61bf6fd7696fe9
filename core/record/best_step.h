#pragma once

#include "core/experiment/experiment.h"
#include "core/record/column.h"

#include <optional>

namespace thaw {

/// Whether more of that column is better, as its name says. Absent if the name does not tell.
std::optional<bool> maximizes(const std::vector<Column>& columns, std::size_t index);

/// The same, but what `best_by` says comes first, and lower is better if nothing tells.
bool bestMaximizes(const std::vector<Column>& columns, std::size_t index,
                   const Experiment& experiment);

/// What `best_by` says outright, if it does.
std::optional<bool> statedMaximize(const Experiment& experiment);

/// The column of `best_by`, or else the first that is validated and whose name tells which way is
/// better. Absent if there is none.
std::optional<std::size_t> bestColumn(const std::vector<Column>& columns,
                                      const Experiment& experiment);

/// The first step with the best value of that column.
struct BestStep {
    std::string metric;
    std::int64_t step = 0;
    float value = 0;
    float last = 0; ///< The latest value.

    /// Whether the latest value is worse by more than a hundredth of the best.
    bool clearlyBetter() const;

    bool operator==(const BestStep&) const = default;
};

/// Takes in a value, which may be not-a-number, and returns whether it is the new best.
bool noticeValue(std::optional<BestStep>& best, const Column& column, bool maximize,
                 std::int64_t step, float value);

/// From a run's metrics up to step `last`. Absent if they have no such value, or cannot be read.
std::optional<BestStep> findBestStep(const std::filesystem::path& run, const Experiment& experiment,
                                     std::int64_t last = Value::kMost);

/// The same for a path that a user gave. Throws if it has none.
BestStep requireBestStep(const std::filesystem::path& run);

} // namespace thaw
