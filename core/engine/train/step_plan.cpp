#include "core/engine/train/step_plan.h"

#include <algorithm>

namespace thaw {

PlanRequest StepPlanner::requestFor(int objective, const VariableSet& wanted, bool updates) const {
    const std::vector<Node>& nodes = m_model.graph.nodes;
    PlanRequest request;
    if (objective >= 0) {
        request.losses = m_model.lossNodes(m_routing.enabledLosses(objective));
        request.results = request.losses;
        request.wanted = wanted;
    }
    request.statistics.assign(nodes.size(), Statistics::Stored);
    for (int index = 0; index < std::ssize(nodes); ++index) {
        const Signature& signature = nodes[index].signature;
        if (!signature.batchStatistics || m_routing.whollyFrozen(signature)) {
            continue;
        }
        const bool stores =
            updates && std::ranges::any_of(signature.variables,
                                           [&](const auto* one) { return wanted[one->index]; });
        request.statistics[index] = stores ? Statistics::BatchAndStore : Statistics::Batch;
        if (stores) {
            request.also.push_back(index);
        }
    }
    return request;
}

PassPlan StepPlanner::pass(int objective, int turn, bool first) const {
    const Graph& graph = m_model.graph;
    const VariableSet updated = objective >= 0 ? m_routing.updatedBy(objective, turn)
                                               : VariableSet(m_model.variableCount());
    PlanRequest request = requestFor(objective, updated, true);
    if (first) {
        request.results = m_model.allLossNodes();
    }
    request.offered = m_cache.kept();
    PassPlan plan{.objective = objective, .whole = Plan(graph, m_routing.paths(), request)};
    if (anyIn(request.offered)) {
        request.given = std::exchange(request.offered, {});
        plan.shortened.emplace(graph, m_routing.paths(), request);
    }
    if (objective >= 0) {
        plan.losses = m_routing.enabledLosses(objective);
    }
    for (Variable& variable : m_model.registry.variables()) {
        if (updated[variable.index]) {
            plan.updated.push_back(&variable);
        }
    }
    for (const int node : request.also) {
        std::ranges::copy(graph.nodes[node].signature.statistics, std::back_inserter(plan.moved));
    }
    return plan;
}

StepPlan StepPlanner::step(int turn) const {
    StepPlan plan{turn};
    for (int objective = 0; objective < std::ssize(m_steering.objectives); ++objective) {
        if (m_steering.objectives[objective].enabled) {
            plan.passes.push_back(pass(objective, turn, plan.passes.empty()));
        }
    }
    if (plan.passes.empty()) {
        plan.passes.push_back(lossesOnly());
    }
    for (const PassPlan& one : plan.passes) {
        plan.size =
            std::max({plan.size, one.whole.size(), one.shortened ? one.shortened->size() : 0});
        plan.cost += one.whole.cost();
    }
    const Graph& graph = m_model.graph;
    const NodeSet all = graph.ancestors(m_model.allLossNodes());
    const NodeSet rest = graph.ancestors(m_model.allLossNodes(), m_cache.frontier());
    plan.costOfRest = plan.cost;
    for (std::size_t node = 0; node < all.size(); ++node) {
        const bool saved = all[node] && (!rest[node] || m_cache.frontier()[node]);
        plan.costOfRest -= saved ? graph.nodes[node].cost() : 0;
    }
    return plan;
}

PassPlan StepPlanner::lossesOnly() const {
    return pass(-1, -1, true);
}

Plan StepPlanner::probe(int objective, const VariableSet& wanted) const {
    return {m_model.graph, m_routing.paths(), requestFor(objective, wanted, false)};
}

} // namespace thaw
