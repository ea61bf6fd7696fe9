#pragma once

#include "core/record/checkpoint.h"
#include "core/record/journal.h"

#include <deque>

namespace thaw {

/// The entries of a schedule that have not been applied yet, in order, and what the first rule
/// among them has seen.
class Schedule {
public:
    Schedule() = default;

    /// Those of an experiment's entries that are at `firstStep` or later.
    Schedule(const std::vector<ScheduleEntry>& entries, std::int64_t firstStep);

    /// From a checkpoint of the experiment whose entries are `original`.
    Schedule(const Checkpoint& checkpoint, const std::vector<ScheduleEntry>& original);

    /// The entries, or just their number while they are the last ones of `original`.
    Value stored(const std::vector<ScheduleEntry>& original) const;

    const std::deque<ScheduleEntry>& entries() const { return m_entries; }

    /// The next entry that applies once `stepsDone` steps are done, if there is one.
    const ScheduleEntry* due(std::int64_t stepsDone) const {
        if (!m_entries.empty() && m_entries.front().at <= stepsDone) {
            return &m_entries.front();
        }
        return m_watch && m_watch->met() ? firstRule() : nullptr;
    }

    /// These are null without a rule.
    const ScheduleEntry* firstRule() const;
    const Watch* watch() const { return m_watch ? &*m_watch : nullptr; }
    Watch* watch() { return m_watch ? &*m_watch : nullptr; }

    /// The least edit that gives `wanted`.
    ScheduleEdit editTo(const std::vector<ScheduleEntry>& wanted) const;

    /// Follows a record: an edit, or a command that came from here.
    void follow(const JournalRecord& record);

private:
    void watchFrom(std::int64_t step);

    std::deque<ScheduleEntry> m_entries;
    std::optional<Watch> m_watch;
};

} // namespace thaw
