#include "core/session/script_outline.h"

#include "core/steer/outline_value.h"

namespace thaw {

namespace {

Value withDefaults(Value table, const Value::Table& defaults) {
    for (const auto& [key, fallback] : defaults) {
        if (table.find(key) == nullptr) {
            table.set(key, fallback);
        }
    }
    return table;
}

template <typename Item>
std::map<std::string_view, std::size_t> placesByName(const std::vector<Item>& items) {
    std::map<std::string_view, std::size_t> places;
    for (std::size_t place = 0; place < items.size(); ++place) {
        places.emplace(items[place].name, place);
    }
    return places;
}

/// Calls `both` with the places of each item that the two lists have.
template <typename Item, typename Both>
void forEachShared(const std::vector<Item>& from, const std::vector<Item>& to, Both both) {
    const auto places = placesByName(from);
    for (std::size_t place = 0; place < to.size(); ++place) {
        if (const auto found = places.find(to[place].name); found != places.end()) {
            both(found->second, place);
        }
    }
}

} // namespace

Outline scriptOutline(const Value& described) {
    Value whole = withDefaults(described, toValue(Outline()).asTable());
    const Value* steers = described.find("steers_losses");
    whole.set("losses_fixed", steers != nullptr && !steers->asBool());
    whole.set("losses", Names());
    const auto complete = [&](const char* key, const Value::Table& defaults) {
        for (Value& item : whole.find(key)->asArray()) {
            item = withDefaults(std::move(item), defaults);
        }
    };
    complete("variables", {{"adapter", false}, {"untrainable", ""}});
    complete("layers", {{"inputs", Names()},
                        {"shape", Names()},
                        {"calls", ""},
                        {"switchable", false},
                        {"line", 0}});
    complete("objectives", {{"losses", Names()}, {"no_rate_scale", ""}});
    return outlineFrom(whole);
}

double describedLossWeight(const Value& described, const std::string& loss) {
    const Value* weights = described.find("loss_weights");
    return weights != nullptr && weights->find(loss) != nullptr ? readWeight(weights->at(loss)) : 1;
}

Steering scriptSteering(const Value& described, const Outline& outline) {
    Steering steering(outline);
    const auto count = std::ssize(outline.variables);
    for (Index i = 0; i < count; ++i) {
        steering.frozen[i] = described.at("variables").asArray()[i].at("frozen").asBool();
    }
    for (std::size_t i = 0; i < outline.losses.size(); ++i) {
        steering.lossWeights[i] = describedLossWeight(described, outline.losses[i].name);
    }
    for (std::size_t i = 0; i < outline.objectives.size(); ++i) {
        const Value& table = described.at("objectives").asArray()[i];
        Steering::Objective& objective = steering.objectives[i];
        objective.learningRate = readRate(table.at("learning_rate"));
        objective.listed.assign(count, false);
        for (const std::int64_t variable : table.at("variables").asIntegers(0, count - 1)) {
            objective.listed[variable] = true;
        }
        if (std::ranges::count(objective.listed, false) > 0) {
            objective.trains = outline.names.namesOf(objective.listed);
        }
    }
    return steering;
}

Steering carriedOver(const Steering& steering, const Steering& first, const Outline& from,
                     Steering start, const Outline& to) {
    forEachShared(from.variables, to.variables, [&](std::size_t was, std::size_t is) {
        start.frozen[is] = steering.frozen[was];
        start.commanded[is] = steering.commanded[was];
        start.rateScales[is] = steering.rateScales[was];
        start.resets[is] = steering.resets[was];
    });
    forEachShared(from.losses, to.losses, [&](std::size_t was, std::size_t is) {
        start.lossEnabled[is] = steering.lossEnabled[was];
        start.lossWeights[is] = steering.lossWeights[was];
    });
    forEachShared(from.objectives, to.objectives, [&](std::size_t was, std::size_t is) {
        const Steering::Objective& old = steering.objectives[was];
        Steering::Objective& objective = start.objectives[is];
        objective.enabled = old.enabled;
        objective.learningRate = old.learningRate;
        objective.rateCommanded =
            old.rateCommanded && from.objectives[was].optimizer == to.objectives[is].optimizer;
        if (old.listed != first.objectives[was].listed) { // A command has set it.
            forEachShared(from.variables, to.variables, [&](std::size_t before, std::size_t now) {
                objective.listed[now] = old.listed[before];
            });
            objective.trains = namesIn(from.variables) == namesIn(to.variables)
                                   ? old.trains
                                   : to.names.namesOf(objective.listed);
        }
    });
    try {
        start.rotation = Rotation::from(steering.rotation.toValue(), to.names);
    } catch (const Error&) { // NOLINT(bugprone-empty-catch): it ends with a member that is gone.
    }
    start.rotation.notice(start.frozen);
    start.restore = steering.restore;
    return start;
}

std::vector<Command> changedSettings(const Value& before, const Value& now) {
    std::vector<Command> commands;
    const Value::Array& objectives = now.at("objectives").asArray();
    for (const Value& objective : objectives) {
        for (const Value& old : before.at("objectives").asArray()) {
            if (old.at("name") == objective.at("name") &&
                (old.at("learning_rate").asNumber() != objective.at("learning_rate").asNumber() ||
                 old.at("optimizer") != objective.at("optimizer"))) {
                commands.emplace_back(
                    "learning_rate", objective.at("learning_rate"),
                    Value::Table{{"objective", objectives.size() > 1 ? old.at("name") : ""}});
            }
        }
    }
    Value weights;
    for (const std::string& loss : now.at("losses").asNames()) {
        if (describedLossWeight(before, loss) != describedLossWeight(now, loss)) {
            weights.set(loss, describedLossWeight(now, loss));
        }
    }
    if (!weights.asTable().empty()) {
        commands.emplace_back("loss_weight", weights);
    }
    return commands;
}

VariableSet changedFlags(const Value& before, const Value& now) {
    std::map<std::string_view, bool> flags;
    for (const Value& variable : before.at("variables").asArray()) {
        flags[variable.at("name").asString()] = variable.at("frozen").asBool();
    }
    VariableSet changed;
    for (const Value& variable : now.at("variables").asArray()) {
        const auto found = flags.find(variable.at("name").asString());
        changed.push_back(found != flags.end() && found->second != variable.at("frozen").asBool());
    }
    return changed;
}

void requireSameModel(const Outline& then, const Outline& now, bool optimizers,
                      const Place& place) {
    const auto described = [&](const Outline& outline) {
        Names parts;
        for (const Outline::Variable& variable : outline.variables) {
            parts.push_back(fmt::format("the variable \"{}\" of shape {}", variable.name,
                                        shapeText(variable.shape)));
        }
        for (std::size_t i = 0; optimizers && i < outline.objectives.size(); ++i) {
            parts.push_back(fmt::format("the {} optimizer \"{}\"", outline.objectives[i].optimizer,
                                        outline.objectives[i].name));
        }
        parts.emplace_back("nothing more");
        return parts;
    };
    const Names had = described(then);
    const Names has = described(now);
    if (const auto [was, is] = std::ranges::mismatch(had, has);
        was != had.end() && is != has.end()) {
        fail(place, "cannot be resumed with another model: it had {} where the script now has {}",
             *was, *is);
    }
}

} // namespace thaw
