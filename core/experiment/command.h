#pragma once

#include "core/base/value.h"

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <variant>
#include <vector>

namespace thaw {

/// The only ways in which a run is steered, whether by a click, the schedule or a replay.
namespace command {

struct Freeze {
    Names names;
    bool operator==(const Freeze&) const = default;
};

struct Unfreeze {
    Names names;
    bool operator==(const Unfreeze&) const = default;
};

struct TrainOnly {
    Names names;
    bool operator==(const TrainOnly&) const = default;
};

struct Rotate {
    std::vector<Names> members; ///< None ends the rotation.
    std::int64_t every = 5;
    std::int64_t start = 0;
    bool operator==(const Rotate&) const = default;
};

struct Enable {
    Names names;
    bool operator==(const Enable&) const = default;
};

struct Disable {
    Names names;
    bool operator==(const Disable&) const = default;
};

struct LossWeight {
    std::map<std::string, double> weights;
    bool operator==(const LossWeight&) const = default;
};

struct LearningRate {
    double rate = 0;
    std::string objective; ///< Empty: every objective.
    bool operator==(const LearningRate&) const = default;
};

struct Trains {
    Names names;
    std::string objective; ///< Empty: every objective.
    bool operator==(const Trains&) const = default;
};

struct Gradient {
    std::map<std::string, bool> straightThrough; ///< By layer.
    bool operator==(const Gradient&) const = default;
};

struct RateScale {
    std::map<std::string, double> factors;
    bool operator==(const RateScale&) const = default;
};

struct ResetOptimizer {
    Names names;
    bool operator==(const ResetOptimizer&) const = default;
};

} // namespace command

using Command =
    std::variant<command::Freeze, command::Unfreeze, command::TrainOnly, command::Rotate,
                 command::Enable, command::Disable, command::LossWeight, command::LearningRate,
                 command::Trains, command::Gradient, command::RateScale, command::ResetOptimizer>;

struct ScheduleEntry {
    std::int64_t at = 0; ///< It applies once this many steps are done.
    Command command;
    Place place;

    bool operator==(const ScheduleEntry& other) const {
        return at == other.at && command == other.command;
    }
};

/// Reads the one command in a table such as `{ freeze = ["A"] }`; `at` may stand beside it. Checks
/// keys, types and ranges. Names are checked against the model by the trainer.
Command commandFrom(const Value& table);

/// The table that `commandFrom` reads.
Value toValue(const Command& command);

/// Reads a list of `[[schedule]]` tables, and orders them by step.
std::vector<ScheduleEntry> scheduleFrom(const Value& list);

/// The list that `scheduleFrom` reads.
Value toValue(std::span<const ScheduleEntry> entries);

/// A few words in the past tense, for markers and the journal: "Froze B".
std::string describe(const Command& command);

} // namespace thaw
