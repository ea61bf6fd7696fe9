#pragma once

#include "core/steer/command.h"

#include <span>

namespace thaw {

struct ScheduleEntry {
    std::int64_t at = 0; ///< It applies once this many steps are done.
    Command command;
    Place place;

    bool operator==(const ScheduleEntry& other) const {
        return at == other.at && command == other.command;
    }
};

/// The keys that a `[[schedule]]` entry may have, those of every command among them.
Names entryKeys();

/// Reads a list of `[[schedule]]` tables, and orders them by step.
std::vector<ScheduleEntry> scheduleFrom(const Value& list);

/// The list that `scheduleFrom` reads.
Value toValue(std::span<const ScheduleEntry> entries);

} // namespace thaw
