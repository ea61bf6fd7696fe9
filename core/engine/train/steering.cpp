#include "core/engine/train/steering.h"

#include <algorithm>

namespace thaw {

Steering::Steering(const Experiment& experiment, Model& model)
    : m_model(&model), m_paths(model.graph, {}) {
    for (const LossSpec& loss : experiment.losses) {
        m_lossWeights.push_back(loss.weight);
        m_lossEnabled.push_back(loss.enabled);
    }
    for (const ObjectiveSpec& spec : experiment.objectives) {
        m_objectives.push_back({spec.enabled, spec.trains,
                                model.registry.select(spec.trains, spec.place),
                                spec.optimizer.learningRate});
    }
    for (const GraphLayer& layer : model.graph.layers) {
        m_straightThrough.push_back(layer.core >= 0 &&
                                    model.graph.nodes[layer.core].signature.straightThrough);
    }
    tracePaths();
    for (const ScheduleEntry& entry : experiment.schedule) {
        check(entry.command, entry.place);
    }
}

std::vector<int> Steering::enabledLosses(int objective) const {
    std::vector<int> losses = m_model->outline.objectives[objective].losses;
    std::erase_if(losses, [&](int loss) { return !m_lossEnabled[loss]; });
    return losses;
}

VariableSet Steering::reachOfObjective(int objective) const {
    VariableSet reached(m_model->variableCount());
    for (const int loss : enabledLosses(objective)) {
        unite(reached, m_reach[loss]);
    }
    return reached;
}

VariableSet Steering::updatedBy(int objective, int turn) const {
    VariableSet updated = reachOfObjective(objective);
    for (const Variable& variable : m_model->registry.variables()) {
        if (!m_objectives[objective].listed[variable.index] || held(variable, turn)) {
            updated[variable.index] = false;
        }
    }
    return updated;
}

bool Steering::listedAnywhere(int variable) const {
    return std::ranges::any_of(m_objectives, [&](const Objective& objective) {
        return objective.enabled && objective.listed[variable];
    });
}

void Steering::tracePaths() {
    m_paths = GradientPaths(m_model->graph, m_straightThrough);
    m_reach.clear();
    for (const GraphLoss& loss : m_model->graph.losses) {
        m_reach.push_back(
            variablesOf(m_model->graph, m_paths.reached({loss.node}), m_model->variableCount()));
    }
}

Value Steering::toValue() const {
    const Outline& outline = m_model->outline;
    Names frozen;
    Value::Table scales;
    for (const Variable& variable : m_model->registry.variables()) {
        if (variable.frozen) {
            frozen.push_back(variable.name);
        }
        if (variable.rateScale != 1) {
            scales.emplace_back(variable.name, variable.rateScale);
        }
    }
    Value losses;
    for (std::size_t i = 0; i < outline.losses.size(); ++i) {
        losses.set(outline.losses[i].name,
                   Value::Table{{"enabled", static_cast<bool>(m_lossEnabled[i])},
                                {"weight", m_lossWeights[i]}});
    }
    Value objectives;
    for (std::size_t i = 0; i < outline.objectives.size(); ++i) {
        objectives.set(outline.objectives[i].name,
                       Value::Table{{"enabled", m_objectives[i].enabled},
                                    {"trains", m_objectives[i].trains},
                                    {"learning_rate", m_objectives[i].learningRate}});
    }
    Names straight;
    for (std::size_t i = 0; i < outline.layers.size(); ++i) {
        if (m_straightThrough[i]) {
            straight.push_back(outline.layers[i].name);
        }
    }
    return Value::Table{{"frozen", frozen},
                        {"rate_scale", scales},
                        {"losses", losses},
                        {"objectives", objectives},
                        {"straight_through", straight},
                        {"rotation", m_rotation.toValue()}};
}

void Steering::restore(const Value& stored, const Place& place) {
    Registry& registry = m_model->registry;
    const Outline& outline = m_model->outline;
    Steering next = *this;
    for (std::size_t i = 0; i < outline.losses.size(); ++i) {
        const Value& loss = stored.at("losses").at(outline.losses[i].name);
        next.m_lossEnabled[i] = loss.at("enabled").asBool();
        next.m_lossWeights[i] = loss.at("weight").asNumber();
    }
    for (std::size_t i = 0; i < outline.objectives.size(); ++i) {
        const Value& objective = stored.at("objectives").at(outline.objectives[i].name);
        const Names trains = objective.at("trains").asNames();
        next.m_objectives[i] = {objective.at("enabled").asBool(), trains,
                                registry.select(trains, place),
                                objective.at("learning_rate").asNumber(0)};
    }
    next.m_straightThrough.assign(outline.layers.size(), false);
    for (const std::string& layer : stored.at("straight_through").asNames()) {
        next.m_straightThrough[switchableLayer(layer, place)] = true;
    }
    next.m_rotation = Rotation::from(stored.at("rotation"), registry, place);
    const VariableSet frozen = registry.select(stored.at("frozen").asNames(), place);
    command::RateScale scales{{{"*", 1}}};
    for (const auto& [name, factor] : stored.at("rate_scale").asTable()) {
        scales.factors[name] = factor.asNumber();
    }
    check(scales, place);

    *this = std::move(next);
    for (Variable& variable : registry.variables()) {
        variable.frozen = frozen[variable.index];
    }
    apply(scales);
    m_rotation.notice(registry);
    tracePaths();
}

} // namespace thaw
