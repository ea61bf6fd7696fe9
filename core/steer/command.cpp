#include "core/steer/command.h"

#include "core/base/braces.h"
#include "core/formats/toml.h"
#include "core/steer/catalogue.h"

namespace thaw {

namespace {

constexpr double kLargestFactor = 1e30; // Still finite as a float.

/// `content`, which error messages then call by that key.
Value keyed(Value content, const std::string& key) {
    const Place place = content.place();
    content.locate(std::make_shared<std::string>(place.file), place.line, key);
    return content;
}

Value membersFrom(const Value& given) {
    Value::Array members;
    for (const Value& member : given.isString() ? Value::Array{given} : given.asArray()) {
        const Names names = member.asNames();
        if (names.empty()) {
            fail(member.place(), "a member of a rotation needs at least one name");
        }
        try {
            expandBraces(names);
        } catch (const Error& error) {
            throw Error(member.place(), error.cause());
        }
        // Braces make several members, but in a list they share a turn.
        const bool single =
            member.isString() || (names.size() == 1 && names[0].find('{') == std::string::npos);
        members.push_back(single ? Value(names[0]) : Value(names));
    }
    return members;
}

Value byNameFrom(const CommandType& type, const Value& given) {
    Names words;
    for (const CommandType::Word& word : type.words) {
        words.push_back(word.word);
    }
    std::map<std::string, Value> entries;
    for (const auto& [name, value] : given.flattened()) {
        const Value entry = keyed(value, type.key);
        const Value read = words.empty() ? Value(entry.asNumber()) : Value(entry.asChoice(words));
        if (!entries.emplace(name, keyed(read, type.key)).second) {
            fail(value.place(), "\"{}\" is given twice", name);
        }
    }
    return Value::Table(entries.begin(), entries.end());
}

Value argumentFrom(const CommandType& type, const Value& given) {
    switch (type.takes) {
    case CommandType::Takes::NameList:
        return given.asNames();
    case CommandType::Takes::Members:
        return membersFrom(given);
    case CommandType::Takes::Number:
        return given.asNumber();
    case CommandType::Takes::Integer:
        return given.asInteger(0);
    case CommandType::Takes::Moment:
        if (given != Value("best") && !given.isNumber()) {
            given.reject(R"("best" or the step of a checkpoint)");
        }
        return given.isNumber() ? Value(given.asInteger(0)) : given;
    case CommandType::Takes::True:
        if (!given.asBool()) {
            given.reject("true");
        }
        return true;
    default:
        return byNameFrom(type, given);
    }
}

Value tableOf(const std::string& key, Value argument, Value::Table options) {
    options.emplace(options.begin(), key, std::move(argument));
    for (auto& [name, value] : options) {
        value = keyed(std::move(value), name);
    }
    return options;
}

} // namespace

Command::Command(const std::string& key, Value argument, Value::Table options)
    : Command(tableOf(key, std::move(argument), std::move(options))) {}

Command::Command(const Value& table) {
    table.allowKeys(commandKeys(), "a command");
    for (const CommandType& type : commandCatalogue()) {
        const Value* given = table.find(type.key);
        if (given != nullptr && m_type != nullptr) {
            fail(given->place(),
                 R"(expected one command, found "{}" and "{}"; give each an entry of its own)",
                 m_type->key, type.key);
        }
        m_type = given == nullptr ? m_type : &type;
    }
    if (m_type == nullptr) {
        fail(table.place(), R"(expected a command, such as freeze = ["name"], and found none)");
    }
    m_table.set(m_type->key, keyed(argumentFrom(*m_type, table.at(m_type->key)), m_type->key));
    for (const auto& [name, value] : table.asTable()) {
        const auto option = std::ranges::find(m_type->options, name, &CommandType::Option::key);
        if (option != m_type->options.end()) {
            const Value read = option->fallback.isString() ? Value(value.asString())
                                                           : Value(value.asInteger(option->least));
            if (read != option->fallback) {
                m_table.set(name, keyed(read, name));
            }
        } else if (name != m_type->key) {
            fail(value.place(), R"(the command "{}" takes no "{}")", m_type->key, name);
        }
    }
}

Command Command::parse(const std::string& text) {
    const bool oneLine = text.find('\n') == std::string::npos;
    Value table =
        oneLine ? parseToml("command = {" + text + "}", "").at("command") : parseToml(text, "");
    for (const char* key : {"at", "when"}) {
        if (table.find(key) != nullptr) {
            fail({}, "a command that is sent applies now, and takes no \"{}\"", key);
        }
    }
    return Command(table);
}

const Value& Command::option(std::string_view name) const {
    const Value* given = m_table.find(name);
    return given != nullptr
               ? *given
               : std::ranges::find(m_type->options, name, &CommandType::Option::key)->fallback;
}

std::string describe(const Command& command, Tense tense) {
    return command.type().describe(command, tense);
}

double readRate(const Value& value) {
    return value.asNumber(0, kLargestFactor);
}

double readWeight(const Value& value) {
    return value.asNumber(-kLargestFactor, kLargestFactor);
}

} // namespace thaw
