#pragma once

#include "core/steer/command.h"
#include "core/steer/rule.h"

#include <span>

namespace thaw {

/// The `at` of a rule: a step that never comes, so that rules sort last and keep their order.
constexpr std::int64_t kOnCondition = Value::kMost;

struct ScheduleEntry {
    std::int64_t at = 0; ///< It applies once this many steps are done.
    Command command;
    Place place;
    Condition when; ///< Of a rule.

    static ScheduleEntry rule(Condition when, Command command) {
        return {kOnCondition, std::move(command), {}, std::move(when)};
    }

    bool isRule() const { return at == kOnCondition; }

    /// Whether it fires together with the rule before it.
    bool follows() const { return isRule() && when.test == Condition::Test::Then; }

    bool operator==(const ScheduleEntry& other) const {
        return at == other.at && command == other.command && when == other.when;
    }
};

/// "at step 500", "when loss/error is below 0.1" or "then".
std::string momentInWords(const ScheduleEntry& entry);

/// The keys that a `[[schedule]]` entry may have, those of every command among them.
Names entryKeys();

/// Reads a whole schedule's tables, and orders them by step, with the rules last. A "then" after an
/// entry with a step gets that step.
std::vector<ScheduleEntry> scheduleFrom(const Value& list);

/// Reads some entries of a schedule, as they are.
std::vector<ScheduleEntry> entriesFrom(const Value& list);

/// The list that these read.
Value toValue(std::span<const ScheduleEntry> entries);

} // namespace thaw
