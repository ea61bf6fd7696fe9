#include "core/steer/outline_value.h"

namespace thaw {

Value toValue(const Outline& outline) {
    Value::Array variables;
    for (const Outline::Variable& variable : outline.variables) {
        variables.emplace_back(Value::Table{{"name", variable.name},
                                            {"shape", variable.shape},
                                            {"adapter", variable.adapter},
                                            {"untrainable", variable.whyUntrainable}});
    }
    Value::Array layers;
    for (const Outline::Layer& layer : outline.layers) {
        Value::Table bindings;
        for (const Outline::Slot& slot : layer.bindings) {
            bindings.emplace_back(slot.name, slot.variable);
        }
        layers.emplace_back(Value::Table{{"name", layer.name},
                                         {"type", layer.type},
                                         {"summary", layer.summary},
                                         {"inputs", layer.inputs},
                                         {"shape", layer.shape},
                                         {"variables", std::move(bindings)},
                                         {"calls", layer.calls},
                                         {"switchable", layer.switchable},
                                         {"line", layer.line}});
    }
    Value::Array losses;
    for (const Outline::Loss& loss : outline.losses) {
        losses.emplace_back(Value::Table{{"name", loss.name},
                                         {"type", loss.type},
                                         {"predictions", loss.predictions},
                                         {"targets", loss.targets},
                                         {"over", loss.over}});
    }
    Value::Array objectives;
    for (const Outline::Objective& objective : outline.objectives) {
        objectives.emplace_back(
            Value::Table{{"name", objective.name},
                         {"losses", Value::Array(objective.losses.begin(), objective.losses.end())},
                         {"optimizer", objective.optimizer},
                         {"no_rate_scale", objective.whyNoRateScale}});
    }
    return Value::Table{{"variables", std::move(variables)},
                        {"layers", std::move(layers)},
                        {"losses", std::move(losses)},
                        {"objectives", std::move(objectives)},
                        {"batch_size", outline.batchSize},
                        {"examples", outline.examples},
                        {"framework", outline.framework},
                        {"losses_fixed", outline.lossesFixed},
                        {"aliases", Value::Table(outline.aliases.begin(), outline.aliases.end())}};
}

Outline outlineFrom(const Value& stored) {
    Outline outline{.batchSize = stored.at("batch_size").asInteger(0),
                    .examples = stored.at("examples").asInteger(0),
                    .framework = stored.at("framework").asString(),
                    .lossesFixed = stored.at("losses_fixed").asBool()};
    for (const Value& variable : stored.at("variables").asArray()) {
        outline.variables.push_back(
            {variable.at("name").asString(), variable.at("shape").asIntegers(0), -1, 0,
             variable.at("adapter").asBool(), variable.at("untrainable").asString()});
    }
    for (const Value& table : stored.at("layers").asArray()) {
        Outline::Layer& layer = outline.layers.emplace_back(
            Outline::Layer{.name = table.at("name").asString(),
                           .type = table.at("type").asString(),
                           .summary = table.at("summary").asString(),
                           .inputs = table.at("inputs").asNames(),
                           .shape = table.at("shape").asIntegers(),
                           .calls = table.at("calls").asString(),
                           .switchable = table.at("switchable").asBool(),
                           .line = static_cast<int>(table.at("line").asInteger())});
        for (const auto& [name, index] : table.at("variables").asTable()) {
            layer.bindings.push_back(
                {name, static_cast<int>(index.asInteger(0, std::ssize(outline.variables) - 1))});
        }
    }
    for (const Value& loss : stored.at("losses").asArray()) {
        outline.losses.push_back({loss.at("name").asString(), loss.at("type").asString(),
                                  loss.at("predictions").asNames(), loss.at("targets").asNames(),
                                  loss.at("over").asNames()});
    }
    for (const Value& objective : stored.at("objectives").asArray()) {
        const std::vector<std::int64_t> losses =
            objective.at("losses").asIntegers(0, std::ssize(outline.losses) - 1);
        outline.objectives.push_back({objective.at("name").asString(),
                                      {losses.begin(), losses.end()},
                                      objective.at("optimizer").asString(),
                                      objective.at("no_rate_scale").asString()});
    }
    for (const auto& [alias, name] : stored.at("aliases").asTable()) {
        outline.aliases[alias] = name.asString();
    }
    outline.index();
    for (const Outline::Variable& variable : outline.variables) {
        if (variable.layer < 0 || variable.submodel < 0) {
            fail(stored.place(), "the variable \"{}\" belongs to no layer", variable.name);
        }
    }
    return outline;
}

} // namespace thaw
