#include "core/steer/steering.h"

#include "core/steer/catalogue.h"

namespace thaw {

Steering::Steering(const Outline& outline)
    : frozen(outline.variables.size()),
      commanded(outline.abilities().steersItself ? frozen.size() : 0), rateScales(frozen.size(), 1),
      resets(frozen.size()), lossEnabled(outline.losses.size(), true),
      lossWeights(outline.losses.size(), 1),
      objectives(outline.objectives.size(), {.listed = VariableSet(frozen.size(), true)}),
      straightThrough(outline.layers.size()) {}

void Steering::claim(const VariableSet& variables) {
    if (!variables.empty()) {
        unite(commanded, variables);
    }
}

bool Steering::listedAnywhere(int variable) const {
    return std::ranges::any_of(objectives, [&](const Objective& objective) {
        return objective.enabled && objective.listed[variable];
    });
}

Steering apply(Steering steering, const Outline& outline, const Command& command,
               const Place& place) {
    if (command.type().needsEngine && !outline.abilities().ownLoop) {
        fail(place, "the command \"{}\" needs Thaw's own engine, and this run is a script's ({})",
             command.key(), outline.framework);
    }
    if (command.type().needsScript && outline.abilities().ownLoop) {
        fail(place,
             "the command \"{}\" is for scripts; a run of Thaw's own engine goes back by "
             "a branch",
             command.key());
    }
    try {
        const std::pair losses(steering.lossEnabled, steering.lossWeights);
        command.type().apply(steering, outline, command);
        if (outline.lossesFixed &&
            losses != std::pair(steering.lossEnabled, steering.lossWeights)) {
            fail({},
                 "the command \"{}\" cannot change a loss here, since the script sums its losses "
                 "by itself",
                 command.key());
        }
    } catch (const Error& error) {
        throw Error(place, error.cause());
    }
    steering.rotation.notice(steering.frozen);
    return steering;
}

Steering applyOwn(const Steering& steering, const Outline& outline, const Command& command) {
    Steering next = steering;
    command.type().apply(next, outline, command);
    next.rotation.notice(next.frozen);
    next.commanded = steering.commanded;
    for (std::size_t i = 0; i < next.objectives.size(); ++i) {
        const Steering::Objective& before = steering.objectives[i];
        next.objectives[i].rateCommanded =
            before.rateCommanded && before.learningRate == next.objectives[i].learningRate;
    }
    return next;
}

std::vector<Command> commandsBetween(const Steering& from, const Steering& to,
                                     const Outline& outline) {
    std::vector<Command> commands;
    for (const CommandType& type : commandCatalogue()) {
        if (type.lead != nullptr) {
            type.lead(from, to, outline, commands);
        }
    }
    return commands;
}

Value toValue(const Steering& steering, const Outline& outline) {
    Value::Table scales;
    for (std::size_t i = 0; i < outline.variables.size(); ++i) {
        if (steering.rateScales[i] != 1) {
            scales.emplace_back(outline.variables[i].name, steering.rateScales[i]);
        }
    }
    Value losses;
    for (std::size_t i = 0; i < outline.losses.size(); ++i) {
        losses.set(outline.losses[i].name, Value::Table{{"enabled", steering.lossEnabled[i]},
                                                        {"weight", steering.lossWeights[i]}});
    }
    Value objectives;
    for (std::size_t i = 0; i < outline.objectives.size(); ++i) {
        const Steering::Objective& objective = steering.objectives[i];
        objectives.set(outline.objectives[i].name,
                       Value::Table{{"enabled", objective.enabled},
                                    {"trains", objective.trains},
                                    {"learning_rate", objective.learningRate}});
        if (objective.rateCommanded) {
            objectives.find(outline.objectives[i].name)->set("rate_commanded", true);
        }
    }
    Names straight;
    for (std::size_t i = 0; i < outline.layers.size(); ++i) {
        if (steering.straightThrough[i]) {
            straight.push_back(outline.layers[i].name);
        }
    }
    Value stored(Value::Table{{"frozen", outline.namesOf(steering.frozen)},
                              {"rate_scale", scales},
                              {"losses", losses},
                              {"objectives", objectives},
                              {"straight_through", straight},
                              {"rotation", steering.rotation.toValue()}});
    if (!steering.commanded.empty()) {
        stored.set("commanded", outline.namesOf(steering.commanded));
    }
    if (steering.seed) {
        stored.set("seed", *steering.seed);
    }
    return stored;
}

Steering steeringFrom(const Value& stored, const Outline& outline) {
    Steering steering(outline);
    steering.frozen = outline.names.select(stored.at("frozen").asNames());
    for (const auto& [name, factor] : stored.at("rate_scale").asTable()) {
        assignTo(steering.rateScales, outline.names.select({name}), factor.asNumber(0));
    }
    for (std::size_t i = 0; i < outline.losses.size(); ++i) {
        const Value& loss = stored.at("losses").at(outline.losses[i].name);
        steering.lossEnabled[i] = loss.at("enabled").asBool();
        steering.lossWeights[i] = loss.at("weight").asNumber();
    }
    for (std::size_t i = 0; i < outline.objectives.size(); ++i) {
        const Value& objective = stored.at("objectives").at(outline.objectives[i].name);
        const Names trains = objective.at("trains").asNames();
        steering.objectives[i] = {
            objective.at("enabled").asBool(), trains, outline.names.select(trains),
            objective.at("learning_rate").asNumber(0), objective.find("rate_commanded") != nullptr};
    }
    Value straight;
    for (const std::string& layer : stored.at("straight_through").asNames()) {
        straight.set(layer, "straight_through");
    }
    const Command gradient("gradient", straight);
    gradient.type().apply(steering, outline, gradient);
    steering.rotation = Rotation::from(stored.at("rotation"), outline.names);
    steering.rotation.notice(steering.frozen);
    if (const Value* commanded = stored.find("commanded")) {
        steering.claim(outline.names.select(commanded->asNames()));
    }
    if (const Value* seed = stored.find("seed")) {
        steering.seed = seed->asInteger(0);
    }
    return steering;
}

} // namespace thaw
