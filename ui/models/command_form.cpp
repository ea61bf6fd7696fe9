#include "ui/models/command_form.h"

#include "ui/models/layer_tree.h"

#include <algorithm>
#include <array>

namespace thaw {
namespace {

using Takes = CommandKind::Takes;

constexpr std::array<CommandKind, 14> kCommandKinds{{
    {"Freeze", "freeze"},
    {"Unfreeze", "unfreeze"},
    {"Train only", "train_only"},
    {"Rotate", "rotate", Takes::Members, "Steps a turn"},
    {"End the rotation", "rotate", Takes::Nothing},
    {"Switch on", "enable", Takes::Switches},
    {"Switch off", "disable", Takes::Switches},
    {"Set a loss's weight", "loss_weight", Takes::Losses, "Weight"},
    {"Set the learning rate", "learning_rate", Takes::Nothing, "Rate", true},
    {"Set what an objective trains", "trains", Takes::Parts, nullptr, true},
    {"Use a straight-through gradient", "gradient", Takes::Switchables, nullptr, false,
     "straight_through"},
    {"Use no gradient", "gradient", Takes::Switchables, nullptr, false, "none"},
    {"Set a rate scale", "rate_scale", Takes::Parts, "Factor"},
    {"Reset the optimizer", "reset_optimizer"},
}};

bool isOfKind(const Value& table, const CommandKind& kind) {
    const Value* value = table.find(kind.key);
    if (value == nullptr) {
        return false;
    }
    if (kind.takes == Takes::Members) {
        return !value->asArray().empty();
    }
    const auto set = [&](const auto& entry) { return entry.second.asString() == kind.setting; };
    return kind.setting == nullptr || std::ranges::all_of(value->flattened(), set) ||
           std::string_view(kind.setting) == "none";
}

} // namespace

std::span<const CommandKind> commandKinds() {
    return kCommandKinds;
}

CommandForm CommandForm::of(const Command& command) {
    CommandForm form{.original = toValue(command)};
    while (!isOfKind(form.original, kCommandKinds.at(form.kind))) {
        ++form.kind;
    }
    const Value& value = form.original.at(kCommandKinds[form.kind].key);
    if (const auto* rotation = std::get_if<command::Rotate>(&command)) {
        form.rows = rotation->members;
        form.number = static_cast<double>(rotation->every);
    } else if (value.isNumber()) {
        form.number = value.asNumber();
    } else if (value.isTable()) {
        const Value::Table entries = value.flattened();
        for (const auto& entry : entries) {
            form.rows.push_back({entry.first});
        }
        const auto same = [&](const auto& entry) { return entry.second == entries[0].second; };
        if (!entries.empty() && entries[0].second.isNumber() &&
            std::ranges::all_of(entries, same)) {
            form.number = entries[0].second.asNumber();
        }
    } else {
        for (const std::string& name : value.asNames()) {
            form.rows.push_back({name});
        }
    }
    if (const Value* objective = form.original.find("objective")) {
        form.objective = objective->asString();
    }
    return form;
}

Command CommandForm::command() const {
    const CommandKind& form = kCommandKinds[kind];
    if (rows.empty() && form.takes != Takes::Nothing) {
        fail({}, "tick at least one name");
    }
    const Value* before = original.find(form.key);
    const auto numberFor = [&](const std::string& name) {
        const Value* kept = before != nullptr && before->isTable() ? before->find(name) : nullptr;
        if (!number && kept == nullptr) {
            fail({}, "type a number");
        }
        return number ? Value(*number) : *kept;
    };
    Value table;
    Value::Array list;
    Value byName;
    for (const Names& row : rows) {
        list.push_back(row.size() == 1 ? Value(row.front()) : Value(row));
        if (form.takes != Takes::Members && (form.setting != nullptr || form.number != nullptr)) {
            byName.set(row.front(),
                       form.setting != nullptr ? Value(form.setting) : numberFor(row.front()));
        }
    }
    if (form.takes == Takes::Nothing) {
        table.set(form.key, form.number != nullptr ? numberFor({}) : Value(Value::Array{}));
    } else {
        table.set(form.key, byName.asTable().empty() ? Value(list) : byName);
    }
    if (form.takes == Takes::Members) {
        table.set("every", numberFor({}));
        if (const Value* start = original.find("start"); start && *before == Value(list)) {
            table.set("start", *start);
        }
    }
    if (form.objective && !objective.empty()) {
        table.set("objective", objective);
    }
    for (auto& [key, value] : table.asTable()) {
        value.locate({}, 0, key);
    }
    return commandFrom(table);
}

Names CommandForm::offered(const Outline& outline) const {
    const Takes takes = kCommandKinds[kind].takes;
    Names names;
    if (takes == Takes::Parts || takes == Takes::Members) {
        names = trainableNodes(outline);
        names.insert(names.begin(), takes == Takes::Parts ? 1 : 0, "*");
    }
    for (const Outline::Loss& loss : outline.losses) {
        if (takes == Takes::Losses || takes == Takes::Switches) {
            names.push_back(loss.name);
        }
    }
    for (const Outline::Objective& described : outline.objectives) {
        if (takes == Takes::Switches) {
            names.push_back(described.name);
        }
    }
    for (const Outline::Layer& layer : outline.layers) {
        if (takes == Takes::Switchables && layer.switchable) {
            names.push_back(layer.name);
        }
    }
    return names;
}

} // namespace thaw
