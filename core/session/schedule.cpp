#include "core/session/schedule.h"

#include <algorithm>

namespace thaw {

Schedule::Schedule(const std::vector<ScheduleEntry>& entries, std::int64_t firstStep)
    : m_entries(std::ranges::lower_bound(entries, firstStep, {}, &ScheduleEntry::at),
                entries.end()) {
    watchFrom(firstStep);
}

Schedule::Schedule(const Checkpoint& checkpoint, const std::vector<ScheduleEntry>& original) {
    const Value& stored = checkpoint.schedule;
    if (stored.isArray()) {
        const std::vector<ScheduleEntry> entries = entriesFrom(stored);
        m_entries.assign(entries.begin(), entries.end());
    } else {
        m_entries.assign(original.end() - stored.asInteger(0, std::ssize(original)),
                         original.end());
    }
    if (const ScheduleEntry* rule = firstRule()) {
        m_watch.emplace(rule->when, checkpoint.watch);
    }
}

const ScheduleEntry* Schedule::firstRule() const {
    const auto rule = std::ranges::lower_bound(m_entries, kOnCondition, {}, &ScheduleEntry::at);
    return rule == m_entries.end() ? nullptr : &*rule;
}

void Schedule::watchFrom(std::int64_t step) {
    const ScheduleEntry* rule = firstRule();
    if (rule == nullptr) {
        m_watch.reset();
    } else if (!m_watch || m_watch->condition() != rule->when) {
        m_watch.emplace(rule->when, step);
    }
}

Value Schedule::stored(const std::vector<ScheduleEntry>& original) const {
    if (m_entries.size() <= original.size() &&
        std::equal(m_entries.rbegin(), m_entries.rend(), original.rbegin())) {
        return m_entries.size();
    }
    return toValue(std::vector(m_entries.begin(), m_entries.end()));
}

ScheduleEdit Schedule::editTo(const std::vector<ScheduleEntry>& wanted) const {
    const auto [oldFirst, newFirst] = std::ranges::mismatch(m_entries, wanted);
    const auto [oldLast, newLast] =
        std::mismatch(m_entries.rbegin(), std::make_reverse_iterator(oldFirst), wanted.rbegin(),
                      std::make_reverse_iterator(newFirst));
    return {newFirst - wanted.begin(), {oldFirst, oldLast.base()}, {newFirst, newLast.base()}};
}

void Schedule::follow(const JournalRecord& record) {
    if (record.kind == JournalRecord::Kind::Applied && !record.byHand) {
        if (!record.reason.empty() && m_watch) {
            m_entries.erase(
                std::ranges::lower_bound(m_entries, kOnCondition, {}, &ScheduleEntry::at));
            m_watch.reset();
            watchFrom(record.step);
            if (m_watch && m_watch->condition().test == Condition::Test::Then) {
                m_watch->meet(record.reason);
            }
        } else if (!m_entries.empty() && m_entries.front().at <= record.step) {
            m_entries.pop_front();
        }
    } else if (record.kind == JournalRecord::Kind::ScheduleEdit) {
        const std::int64_t first = std::min(record.edit.index, std::ssize(m_entries));
        const std::int64_t last =
            std::min(first + std::ssize(record.edit.removed), std::ssize(m_entries));
        const auto gap = m_entries.erase(m_entries.begin() + first, m_entries.begin() + last);
        if (!record.edit.added.empty()) {
            m_entries.insert(gap, record.edit.added.begin(), record.edit.added.end());
        }
        watchFrom(record.step);
    }
}

} // namespace thaw
