#include "core/engine/train/diagnosis.h"

#include <algorithm>

namespace thaw {

Diagnosis::Diagnosis(const Model& model, const Routing& routing)
    : m_model(model), m_routing(routing), m_steering(routing.steering()),
      m_taught(model.variableCount()) {
    for (int objective = 0; objective < std::ssize(m_steering.objectives); ++objective) {
        const Steering::Objective& settings = m_steering.objectives[objective];
        const VariableSet reached = routing.reachOfObjective(objective);
        for (std::size_t i = 0; i < reached.size(); ++i) {
            m_taught[i] = m_taught[i] || (settings.enabled && settings.listed[i] && reached[i]);
        }
    }
    for (int loss = 0; loss < std::ssize(model.graph.losses); ++loss) {
        findCuts(loss);
    }
}

std::vector<Flow> Diagnosis::flow(int objective) const {
    const Graph& graph = m_model.graph;
    const std::vector<int> losses = m_model.lossNodes(m_routing.enabledLosses(objective));
    const VariableSet updated = m_routing.updatedBy(objective, m_steering.rotation.nextTurn());
    const VariableSet reachedVariables = m_routing.reachOfObjective(objective);
    const NodeSet used = graph.ancestors(losses);
    const NodeSet reached = m_routing.paths().reached(losses);
    const NodeSet onward = m_routing.paths().dependingOn(updated);
    // Flow's values are in the order in which they override each other.
    std::vector<Flow> flow(graph.layers.size(), Flow::Unreached);
    const auto note = [&](int layer, Flow found) { flow[layer] = std::min(flow[layer], found); };
    for (std::size_t index = 0; index < graph.nodes.size(); ++index) {
        const Node& node = graph.nodes[index];
        if (node.kind != Node::Kind::Layer || !used[index]) {
            continue;
        }
        Flow found = reached[index] ? Flow::NotListed : Flow::Cut;
        found = reached[index] && onward[index] ? Flow::PassesThrough : found;
        note(node.origin, found);
        note(node.caller, found);
    }
    for (int layer = 0; layer < std::ssize(flow); ++layer) {
        const Outline::Layer& described = m_model.outline.layers[layer];
        const int core = graph.layers[layer].core;
        if (core >= 0 && used[core] && graph.nodes[core].signature.passage != Passage::Open &&
            !m_steering.straightThrough[layer]) {
            flow[layer] = Flow::Cut;
        }
        for (const Outline::Slot& slot : described.bindings) {
            if (updated[slot.variable]) {
                note(layer, Flow::Updates);
            } else if (reachedVariables[slot.variable]) {
                note(layer, m_steering.objectives[objective].listed[slot.variable]
                                ? Flow::Held
                                : Flow::NotListed);
            }
        }
    }
    return flow;
}

VariableSet Diagnosis::listedWith(int loss, bool enabledOnly) const {
    VariableSet listed(m_model.variableCount());
    for (std::size_t objective = 0; objective < m_steering.objectives.size(); ++objective) {
        const Steering::Objective& settings = m_steering.objectives[objective];
        if (std::ranges::count(m_model.outline.objectives[objective].losses, loss) > 0 &&
            (!enabledOnly || (settings.enabled && m_steering.lossEnabled[loss]))) {
            unite(listed, settings.listed);
        }
    }
    return listed;
}

void Diagnosis::findCuts(int loss) {
    const Graph& graph = m_model.graph;
    const GradientPaths& paths = m_routing.paths();
    // Cuts that lie behind other cuts are found too, so that all can be mended at once.
    const NodeSet reachable = paths.reached({graph.losses[loss].node}, true);
    std::map<int, std::vector<int>> blocked; // The inputs that get nothing, by layer of the file.
    for (std::size_t index = 0; index < graph.nodes.size(); ++index) {
        const Node& node = graph.nodes[index];
        for (int i = 0;
             reachable[index] && node.kind == Node::Kind::Layer && i < std::ssize(node.inputs);
             ++i) {
            if (!paths.passes(node, i)) {
                blocked[node.origin].push_back(node.inputs[i]);
            }
        }
    }
    for (const auto& [layer, inputs] : blocked) {
        const VariableSet below =
            variablesOf(graph, paths.reached(inputs, true), m_model.variableCount());
        if (!anyIn(below)) {
            continue;
        }
        VariableSet starved = listedWith(loss, false);
        VariableSet partial = starved;
        for (std::size_t variable = 0; variable < below.size(); ++variable) {
            const bool reached = m_routing.reachOfLoss(loss)[variable];
            starved[variable] = starved[variable] && below[variable] && !reached;
            partial[variable] = partial[variable] && below[variable] && reached;
        }
        const Passage passage = graph.nodes[graph.layers[layer].core].signature.passage;
        m_cuts.push_back({graph.layers[layer].name, m_model.outline.losses[loss].name,
                          passage == Passage::Stopped, passage == Passage::Switchable,
                          m_model.outline.namesOf(starved), m_model.outline.namesOf(partial)});
        m_starved.emplace_back(loss, std::move(starved));
    }
}

} // namespace thaw
