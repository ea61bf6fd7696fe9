#include "core/steer/schedule_entry.h"

#include "core/steer/catalogue.h"

#include <algorithm>

namespace thaw {

Names entryKeys() {
    Names keys = commandKeys();
    keys.insert(keys.begin(), "at");
    return keys;
}

std::vector<ScheduleEntry> scheduleFrom(const Value& list) {
    std::vector<ScheduleEntry> entries;
    for (const Value& table : list.asArray()) {
        table.allowKeys(entryKeys(), "a command");
        Value bare = table;
        bare.erase("at");
        Command command(bare);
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
