#include "core/engine/train/routing.h"

#include <algorithm>

namespace thaw {

Routing::Routing(const Model& model, const Steering& steering)
    : m_model(model), m_steering(steering), m_paths(model.graph, {}) {
    trace();
}

void Routing::trace() {
    m_paths = GradientPaths(m_model.graph, m_steering.straightThrough);
    m_reach.clear();
    for (const GraphLoss& loss : m_model.graph.losses) {
        m_reach.push_back(
            variablesOf(m_model.graph, m_paths.reached({loss.node}), m_model.variableCount()));
    }
}

std::vector<int> Routing::enabledLosses(int objective) const {
    std::vector<int> losses = m_model.outline.objectives[objective].losses;
    std::erase_if(losses, [&](int loss) { return !m_steering.lossEnabled[loss]; });
    return losses;
}

VariableSet Routing::reachOfObjective(int objective) const {
    VariableSet reached(m_model.variableCount());
    for (const int loss : enabledLosses(objective)) {
        unite(reached, m_reach[loss]);
    }
    return reached;
}

VariableSet Routing::updatedBy(int objective, int turn) const {
    VariableSet updated = reachOfObjective(objective);
    for (int variable = 0; variable < std::ssize(updated); ++variable) {
        if (!m_steering.objectives[objective].listed[variable] || m_steering.held(variable, turn)) {
            updated[variable] = false;
        }
    }
    return updated;
}

bool Routing::whollyFrozen(const Signature& layer) const {
    return std::ranges::all_of(layer.variables,
                               [&](const Variable* one) { return m_steering.frozen[one->index]; });
}

} // namespace thaw
