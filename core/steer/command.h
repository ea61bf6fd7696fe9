#pragma once

#include "core/base/value.h"

namespace thaw {

struct CommandType;

/// The only way in which a run is steered, whether by a click, `thaw send`, the schedule or a
/// replay. It is a table such as `{ freeze = ["A"] }`, whose keys and types have been checked.
/// What it means stands in its entry of the catalogue.
class Command {
public:
    /// One that changes nothing.
    Command() : Command("freeze", Names()) {}

    /// Both throw if it is no command.
    explicit Command(const Value& table);
    Command(const std::string& key, Value argument, Value::Table options = {});

    /// From TOML as a user types it: `rotate = ["A", "B"], every = 5`, or on several lines.
    static Command parse(const std::string& text);

    const CommandType& type() const { return *m_type; }
    const std::string& key() const { return m_table.asTable().front().first; }
    const Value& argument() const { return m_table.asTable().front().second; }

    /// As it was given, or else its default.
    const Value& option(std::string_view name) const;

    /// Equal commands have equal tables, however they were spelt.
    const Value& table() const { return m_table; }

    bool operator==(const Command& other) const { return m_table == other.m_table; }

private:
    const CommandType* m_type = nullptr;
    Value m_table;
};

enum class Tense { Past, Order };

/// A few words: "Froze B" for markers and the journal, "Freeze B" for what is still to come.
std::string describe(const Command& command, Tense tense = Tense::Past);

/// The checks that a rate or a factor gets, in an experiment and in a command alike.
double readRate(const Value& value);
double readWeight(const Value& value);

} // namespace thaw
