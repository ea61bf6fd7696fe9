#include "core/steer/schedule_entry.h"

#include "core/base/text.h"
#include "core/steer/catalogue.h"

#include <algorithm>

namespace thaw {

std::string momentInWords(const ScheduleEntry& entry) {
    if (!entry.isRule()) {
        return "at step " + grouped(entry.at);
    }
    return (entry.follows() ? "" : "when ") + describe(entry.when);
}

Names entryKeys() {
    Names keys = commandKeys();
    keys.insert(keys.begin(), {"at", "when"});
    return keys;
}

std::vector<ScheduleEntry> entriesFrom(const Value& list) {
    std::vector<ScheduleEntry> entries;
    for (const Value& table : list.asArray()) {
        table.allowKeys(entryKeys(), "a command");
        Value bare = table;
        bare.erase("at");
        bare.erase("when");
        Command command(bare);
        // The line of the command says more than that of `[[schedule]]`.
        const Place place = table.at(command.key()).place();
        const Value* when = table.find("when");
        if (when == nullptr) {
            const std::int64_t step = std::min(table.at("at").asInteger(0), kOnCondition - 1);
            entries.push_back({step, std::move(command), place});
        } else if (table.find("at") == nullptr) {
            entries.push_back({kOnCondition, std::move(command), place, Condition::from(*when)});
        } else {
            fail(when->place(), R"(an entry has either "at" or "when"; "after" in its "when" )"
                                "makes a rule wait for a step");
        }
    }
    return entries;
}

std::vector<ScheduleEntry> scheduleFrom(const Value& list) {
    std::vector<ScheduleEntry> entries = entriesFrom(list);
    for (std::size_t i = 1; i < entries.size(); ++i) {
        entries[i].at = entries[i].follows() ? entries[i - 1].at : entries[i].at;
    }
    if (!entries.empty() && entries.front().follows()) {
        fail(entries.front().place, R"(when = "then" needs an entry before it)");
    }
    std::ranges::stable_sort(entries, {}, &ScheduleEntry::at);
    return entries;
}

Value toValue(std::span<const ScheduleEntry> entries) {
    Value::Array list;
    for (const ScheduleEntry& entry : entries) {
        Value table = entry.command.table();
        table.asTable().emplace(table.asTable().begin(), entry.isRule() ? "when" : "at",
                                entry.isRule() ? entry.when.toValue() : Value(entry.at));
        list.push_back(std::move(table));
    }
    return list;
}

} // namespace thaw
