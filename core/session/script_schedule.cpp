#include "core/session/script_schedule.h"

#include <algorithm>

namespace thaw {

namespace {

bool takeEntry(std::vector<ScheduleEntry>& entries, const ScheduleEntry& entry) {
    const auto found = std::ranges::find(entries, entry);
    const bool there = found != entries.end();
    if (there) {
        entries.erase(found);
    }
    return there;
}

} // namespace

std::vector<ScheduleEntry> followingFile(std::vector<ScheduleEntry> pending,
                                         std::vector<ScheduleEntry> before,
                                         const std::vector<ScheduleEntry>& now, std::int64_t step,
                                         std::vector<ScheduleEntry>& missed) {
    // Of equal entries, the first are those that have been applied.
    std::vector<ScheduleEntry> done;
    std::ranges::reverse(before);
    std::ranges::copy_if(before, std::back_inserter(done),
                         [&](const ScheduleEntry& entry) { return !takeEntry(pending, entry); });
    std::vector<ScheduleEntry> entries;
    bool ruleIsDone = true; // The one that a "then" would fire with.
    for (const ScheduleEntry& entry : now) {
        const bool isDone = takeEntry(done, entry);
        ruleIsDone = entry.isRule() && !entry.follows() ? isDone : ruleIsDone;
        if (!isDone) {
            takeEntry(pending, entry);
            (entry.at < step || (entry.follows() && ruleIsDone) ? missed : entries)
                .push_back(entry);
        }
    }
    entries.insert(entries.end(), pending.begin(), pending.end());
    std::ranges::stable_sort(entries, {}, &ScheduleEntry::at);
    return entries;
}

} // namespace thaw
