#pragma once

#include "core/steer/schedule_entry.h"

namespace thaw {

/// What a run has still to do, once its schedule's file has changed from `before` to `now`. What
/// was added by hand stays, and what has been applied does not come again. New entries for steps
/// before `step` go into `missed`.
std::vector<ScheduleEntry> followingFile(std::vector<ScheduleEntry> pending,
                                         std::vector<ScheduleEntry> before,
                                         const std::vector<ScheduleEntry>& now, std::int64_t step,
                                         std::vector<ScheduleEntry>& missed);

} // namespace thaw
