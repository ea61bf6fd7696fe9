#include "core/steer/schedule_entry.h"

#include <algorithm>

namespace thaw {

const Names& entryKeys() {
    static const Names kKeys{"at"};
    return kKeys;
}

std::vector<ScheduleEntry> scheduleFrom(const Value& list) {
    std::vector<ScheduleEntry> entries;
    for (const Value& table : list.asArray()) {
        Command command(table, entryKeys());
        // The line of the command says more than that of `[[schedule]]`.
        const Place place = table.at(command.key()).place();
        entries.push_back({table.at("at").asInteger(0), std::move(command), place});
    }
    std::ranges::stable_sort(entries, {}, &ScheduleEntry::at);
    return entries;
}

Value toValue(std::span<const ScheduleEntry> entries) {
    Value::Array list;
    for (const ScheduleEntry& entry : entries) {
        Value table = entry.command.table();
        table.asTable().emplace(table.asTable().begin(), "at", entry.at);
        list.push_back(std::move(table));
    }
    return list;
}

} // namespace thaw
