#pragma once

#include "core/record/journal.h"

#include <deque>

namespace thaw {

/// The entries of a schedule that have not been applied yet, in order.
class Schedule {
public:
    Schedule() = default;

    /// Those of an experiment's entries that are at `firstStep` or later.
    Schedule(const std::vector<ScheduleEntry>& entries, std::int64_t firstStep);

    /// From what `stored` gave for the same experiment.
    Schedule(const Value& stored, const std::vector<ScheduleEntry>& original);

    /// The entries, or just their number while they are the last ones of `original`.
    Value stored(const std::vector<ScheduleEntry>& original) const;

    const std::deque<ScheduleEntry>& entries() const { return m_entries; }

    /// The first entry, if it applies once `stepsDone` steps are done.
    const ScheduleEntry* due(std::int64_t stepsDone) const {
        return !m_entries.empty() && m_entries.front().at <= stepsDone ? &m_entries.front()
                                                                       : nullptr;
    }

    /// The least edit that gives `wanted`.
    ScheduleEdit editTo(const std::vector<ScheduleEntry>& wanted) const;

    /// Follows a record: an edit, or a command that came from here.
    void follow(const JournalRecord& record);

private:
    std::deque<ScheduleEntry> m_entries;
};

} // namespace thaw
