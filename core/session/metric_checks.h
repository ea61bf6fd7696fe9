#pragma once

#include "core/experiment/experiment.h"
#include "core/record/column.h"

#include <span>

namespace thaw {

/// Which of its columns a script has named. It names losses at its first step, and then what it
/// validates.
enum class Named { Nothing, Losses, All };

/// Throws at a rule among `entries` that can never fire, or if the experiment's `best_by` is no
/// column, or if either leaves open which way is better. What has not been named yet passes.
void checkMetrics(std::span<const ScheduleEntry> entries, const std::vector<Column>& columns,
                  const Experiment& experiment, Named named);

inline bool isValidated(const Column& column) {
    return column.kind == Column::Kind::Validation ||
           column.kind == Column::Kind::ValidationAccuracy;
}

} // namespace thaw
