#include "core/experiment/command.h"

#include "core/experiment/command_keys.h"

#include <algorithm>

namespace thaw {

namespace {

using namespace command;

template <typename... Cases>
struct CommandCases : Cases... {
    using Cases::operator()...;
};
template <typename... Cases>
CommandCases(Cases...) -> CommandCases<Cases...>;

Command rotationFrom(const Value& members, const Value& table) {
    Rotate rotation;
    for (const Value& member : members.isString() ? Value::Array{members} : members.asArray()) {
        rotation.members.push_back(member.asNames());
        if (rotation.members.back().empty()) {
            fail(member.place(), "a member of a rotation needs at least one name");
        }
    }
    if (const Value* every = table.find("every")) {
        rotation.every = every->asInteger(1);
    }
    if (const Value* start = table.find("start")) {
        rotation.start = start->asInteger(
            0, rotation.members.empty() ? Value::kMost : std::ssize(rotation.members) - 1);
    }
    return rotation;
}

template <typename Read>
auto byName(const Value& table, Read read) {
    std::map<std::string, decltype(read(table))> result;
    for (const auto& [name, value] : table.flattened()) {
        if (!result.emplace(name, read(value)).second) {
            fail(value.place(), "\"{}\" is given twice", name);
        }
    }
    return result;
}

std::string objectiveOf(const Value& table) {
    const Value* objective = table.find("objective");
    if (objective != nullptr && objective->asString().empty()) {
        objective->reject("the name of an objective");
    }
    return objective == nullptr ? "" : objective->asString();
}

template <typename Kind>
Command namesFrom(const Value& names, const Value& /*table*/) {
    return Kind{names.asNames()};
}

Command lossWeightFrom(const Value& weights, const Value& /*table*/) {
    return LossWeight{byName(weights, [](const Value& weight) { return weight.asNumber(); })};
}

Command learningRateFrom(const Value& rate, const Value& table) {
    return LearningRate{rate.asNumber(0), objectiveOf(table)};
}

Command trainsFrom(const Value& names, const Value& table) {
    return Trains{names.asNames(), objectiveOf(table)};
}

Command gradientFrom(const Value& layers, const Value& /*table*/) {
    return Gradient{byName(layers, [](Value choice) {
        const Place place = choice.place();
        choice.locate(std::make_shared<std::string>(place.file), place.line, "gradient");
        return choice.asChoice({"none", "straight_through"}) != "none";
    })};
}

Command rateScaleFrom(const Value& factors, const Value& /*table*/) {
    return RateScale{byName(factors, [](const Value& factor) { return factor.asNumber(0); })};
}

struct CommandSyntax {
    std::string key;
    Command (*read)(const Value& argument, const Value& table);
    Names options;
};

/// In the order of Command's alternatives.
const std::vector<CommandSyntax>& commandSyntax() {
    static const std::vector<CommandSyntax> kSyntax{
        {"freeze", namesFrom<Freeze>},         {"unfreeze", namesFrom<Unfreeze>},
        {"train_only", namesFrom<TrainOnly>},  {"rotate", rotationFrom, {"every", "start"}},
        {"enable", namesFrom<Enable>},         {"disable", namesFrom<Disable>},
        {"loss_weight", lossWeightFrom},       {"learning_rate", learningRateFrom, {"objective"}},
        {"trains", trainsFrom, {"objective"}}, {"gradient", gradientFrom},
        {"rate_scale", rateScaleFrom},         {"reset_optimizer", namesFrom<ResetOptimizer>},
    };
    return kSyntax;
}

template <typename Map, typename Convert>
Value tableOf(const Map& entries, Convert convert) {
    Value::Table table;
    for (const auto& [name, entry] : entries) {
        table.emplace_back(name, convert(entry));
    }
    return table;
}

std::string namesInWords(const Names& names) {
    if (names.empty()) {
        return "nothing";
    }
    return std::ranges::find(names, "*") != names.end() ? "everything" : listNames(names, 4);
}

std::string numbersInWords(const std::map<std::string, double>& numbers, std::string_view link) {
    Names parts;
    for (const auto& [name, number] : numbers) {
        parts.push_back(fmt::format("{} {} {:g}", namesInWords({name}), link, number));
    }
    return namesInWords(parts);
}

std::string rotationInWords(const Rotate& rotation) {
    if (rotation.members.empty()) {
        return "Ended the rotation";
    }
    Names members;
    for (const Names& member : rotation.members) {
        members.push_back(fmt::format("{}", fmt::join(member, "+")));
    }
    return fmt::format("Rotated {} every {}", listNames(members),
                       rotation.every == 1 ? "step" : fmt::format("{} steps", rotation.every));
}

std::string gradientInWords(const Gradient& gradient) {
    Names parts;
    for (const auto& [layer, through] : gradient.straightThrough) {
        parts.push_back(layer + (through ? " straight-through" : " pass no gradient"));
    }
    return "Made " + namesInWords(parts);
}

} // namespace

const Names& commandKeys() {
    static const Names kKeys = [] {
        Names keys{"at"};
        for (const CommandSyntax& syntax : commandSyntax()) {
            keys.push_back(syntax.key);
            for (const std::string& option : syntax.options) {
                if (std::ranges::count(keys, option) == 0) {
                    keys.push_back(option);
                }
            }
        }
        return keys;
    }();
    return kKeys;
}

Command commandFrom(const Value& table) {
    table.allowKeys(commandKeys(), "a command");

    const CommandSyntax* found = nullptr;
    for (const CommandSyntax& syntax : commandSyntax()) {
        const Value* argument = table.find(syntax.key);
        if (argument != nullptr && found != nullptr) {
            fail(argument->place(),
                 R"(expected one command, found "{}" and "{}"; give each an entry of its own)",
                 found->key, syntax.key);
        }
        found = argument == nullptr ? found : &syntax;
    }
    if (found == nullptr) {
        fail(table.place(), R"(expected a command, such as freeze = ["name"], and found none)");
    }
    for (const auto& [key, value] : table.asTable()) {
        if (key != "at" && key != found->key && std::ranges::count(found->options, key) == 0) {
            fail(value.place(), R"(the command "{}" takes no "{}")", found->key, key);
        }
    }
    return found->read(table.at(found->key), table);
}

Value toValue(const Command& command) {
    const std::string& key = commandSyntax()[command.index()].key;
    Value table;
    const auto setFor = [&](Value argument, const std::string& objective) {
        table.set(key, std::move(argument));
        if (!objective.empty()) {
            table.set("objective", objective);
        }
    };
    std::visit(
        CommandCases{
            [&](const auto& named) { table.set(key, named.names); },
            [&](const Rotate& rotation) {
                Value::Array members;
                for (const Names& member : rotation.members) {
                    members.push_back(member.size() == 1 ? Value(member[0]) : member);
                }
                table.set(key, members);
                if (!members.empty() || rotation.every != Rotate().every) {
                    table.set("every", rotation.every);
                }
                if (rotation.start != 0) {
                    table.set("start", rotation.start);
                }
            },
            [&](const LossWeight& c) { table.set(key, tableOf(c.weights, std::identity())); },
            [&](const RateScale& c) { table.set(key, tableOf(c.factors, std::identity())); },
            [&](const LearningRate& c) { setFor(c.rate, c.objective); },
            [&](const Trains& c) { setFor(c.names, c.objective); },
            [&](const Gradient& c) {
                table.set(key, tableOf(c.straightThrough, [](bool through) {
                              return through ? "straight_through" : "none";
                          }));
            },
        },
        command);
    return table;
}

std::string describe(const Command& command) {
    return std::visit(
        CommandCases{
            [](const Freeze& c) { return "Froze " + namesInWords(c.names); },
            [](const Unfreeze& c) { return "Thawed " + namesInWords(c.names); },
            [](const TrainOnly& c) { return "Trained only " + namesInWords(c.names); },
            [](const Rotate& c) { return rotationInWords(c); },
            [](const Enable& c) { return "Enabled " + namesInWords(c.names); },
            [](const Disable& c) { return "Disabled " + namesInWords(c.names); },
            [](const LossWeight& c) { return "Weighted " + numbersInWords(c.weights, "by"); },
            [](const LearningRate& c) {
                return fmt::format("Set the learning rate{}{} to {:g}",
                                   c.objective.empty() ? "" : " of ", c.objective, c.rate);
            },
            [](const Trains& c) {
                return fmt::format("Made {} train {}",
                                   c.objective.empty() ? "every objective" : c.objective,
                                   namesInWords(c.names));
            },
            [](const Gradient& c) { return gradientInWords(c); },
            [](const RateScale& c) {
                return "Scaled the rate of " + numbersInWords(c.factors, "by");
            },
            [](const ResetOptimizer& c) {
                return "Reset the optimizer of " + namesInWords(c.names);
            },
        },
        command);
}

std::vector<ScheduleEntry> scheduleFrom(const Value& list) {
    std::vector<ScheduleEntry> entries;
    for (const Value& table : list.asArray()) {
        Command command = commandFrom(table);
        // The line of the command says more than that of `[[schedule]]`.
        const Place place = table.at(commandSyntax()[command.index()].key).place();
        entries.push_back({table.at("at").asInteger(0), std::move(command), place});
    }
    std::ranges::stable_sort(entries, {}, &ScheduleEntry::at);
    return entries;
}

Value toValue(std::span<const ScheduleEntry> entries) {
    Value::Array list;
    for (const ScheduleEntry& entry : entries) {
        Value table = toValue(entry.command);
        table.asTable().emplace(table.asTable().begin(), "at", entry.at);
        list.push_back(std::move(table));
    }
    return list;
}

} // namespace thaw
