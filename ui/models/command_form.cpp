#include "ui/models/command_form.h"

#include "ui/models/layer_tree.h"

#include <algorithm>

namespace thaw {
namespace {

using Takes = CommandType::Takes;
using Among = CommandType::Among;

bool isOfKind(const Command& command, const CommandKind& kind) {
    if (&command.type() != kind.type) {
        return false;
    }
    if (kind.type->takes == Takes::Members) {
        return command.argument().asArray().empty() == kind.ending;
    }
    return kind.word.empty() || kind.word == kind.type->words.back().word ||
           std::ranges::all_of(command.argument().asTable(), [&](const auto& entry) {
               return entry.second.asString() == kind.word;
           });
}

} // namespace

bool CommandKind::takesObjective() const {
    return std::ranges::count(type->options, "objective", &CommandType::Option::key) > 0;
}

const std::vector<CommandKind>& commandKinds() {
    static const std::vector<CommandKind> kKinds = [] {
        std::vector<CommandKind> kinds;
        for (const CommandType& type : commandCatalogue()) {
            for (const CommandType::Word& word : type.words) {
                kinds.push_back({&type, word.title, word.word});
            }
            if (type.words.empty()) {
                kinds.push_back({&type, type.title});
            }
            if (type.takes == Takes::Members) {
                kinds.push_back(
                    {&type, describe(Command(type.key, Names()), Tense::Order), {}, true});
            }
        }
        return kinds;
    }();
    return kKinds;
}

CommandForm CommandForm::of(const Command& command) {
    CommandForm form{.original = command.table()};
    while (!isOfKind(command, commandKinds().at(form.kind))) {
        ++form.kind;
    }
    const Value& value = command.argument();
    if (value.isNumber()) {
        form.number = value.asNumber();
    } else if (value.isTable()) {
        const Value::Table& entries = value.asTable();
        for (const auto& entry : entries) {
            form.rows.push_back({entry.first});
        }
        const auto same = [&](const auto& entry) { return entry.second == entries[0].second; };
        if (!entries.empty() && entries[0].second.isNumber() &&
            std::ranges::all_of(entries, same)) {
            form.number = entries[0].second.asNumber();
        }
    } else if (value.isArray()) {
        for (const Value& row : value.asArray()) {
            form.rows.push_back(row.asNames());
        }
    }
    if (commandKinds()[form.kind].takesMembers()) {
        form.number = command.option(command.type().options.front().key).asNumber();
    }
    if (commandKinds()[form.kind].takesObjective()) {
        form.objective = command.option("objective").asString();
    }
    return form;
}

Command CommandForm::command() const {
    const CommandKind& form = commandKinds()[kind];
    const CommandType& type = *form.type;
    if (rows.empty() && form.takesNames()) {
        fail({}, "tick at least one name");
    }
    const Value* before = original.find(type.key);
    const auto numberFor = [&](const std::string& name) {
        const Value* kept = before != nullptr && before->isTable() ? before->find(name) : nullptr;
        if (!number && kept == nullptr) {
            fail({}, "type a number");
        }
        return number ? Value(*number) : *kept;
    };
    Value argument;
    if (type.takes == Takes::NameList || type.takes == Takes::Members) {
        argument = Value::Array();
        for (const Names& row : form.ending ? std::vector<Names>() : rows) {
            argument.asArray().push_back(row.size() == 1 ? Value(row.front()) : Value(row));
        }
    } else if (form.takesNames()) {
        for (const Names& row : rows) {
            argument.set(row.front(),
                         form.word.empty() ? numberFor(row.front()) : Value(form.word));
        }
    } else if (type.takes == Takes::Moment && !number) {
        argument = "best";
    } else {
        argument = type.takes == Takes::True ? Value(true) : numberFor({});
    }
    // Options that the form does not show stay for as long as the argument does.
    Value options = before != nullptr && *before == argument ? original : Value();
    options.erase(type.key);
    if (form.takesMembers()) {
        options.set(type.options.front().key, numberFor({}));
    }
    if (form.takesObjective()) {
        options.set("objective", objective);
    }
    return {type.key, argument, options.asTable()};
}

Names CommandForm::offered(const Outline& outline) const {
    const CommandKind& form = commandKinds()[kind];
    const Among among = form.type->among;
    Names names;
    if (among == Among::Parts) {
        names = trainableNodes(outline);
        names.insert(names.begin(), form.takesMembers() ? 0 : 1, "*");
    } else if (among == Among::Losses || among == Among::Switches) {
        names = namesIn(outline.losses);
    }
    for (std::size_t i = 0; among == Among::Switches && i < outline.objectives.size(); ++i) {
        names.push_back(outline.switchOf(i));
    }
    for (const Outline::Layer& layer : outline.layers) {
        if (among == Among::Switchables && layer.switchable) {
            names.push_back(layer.name);
        }
    }
    return names;
}

} // namespace thaw
