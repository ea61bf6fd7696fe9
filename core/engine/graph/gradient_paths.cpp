#include "core/engine/graph/gradient_paths.h"

namespace thaw {

bool GradientPaths::passes(const Node& node, int input) const {
    const Signature& signature = node.signature;
    return input != signature.indexInput &&
           (signature.passage == Passage::Open ||
            (signature.passage == Passage::Switchable && m_straightThrough[node.origin]));
}

NodeSet GradientPaths::reached(const std::vector<int>& sources, bool bridged) const {
    NodeSet found(m_graph->nodes.size());
    for (const int source : sources) {
        found[source] = true;
    }
    for (std::size_t index = found.size(); index-- > 0;) {
        const Node& node = m_graph->nodes[index];
        const bool bridge = bridged && node.signature.passage == Passage::Switchable;
        for (int input = 0; found[index] && input < std::ssize(node.inputs); ++input) {
            if (bridge || passes(node, input)) {
                found[node.inputs[input]] = true;
            }
        }
    }
    return found;
}

NodeSet GradientPaths::dependingOn(const VariableSet& variables) const {
    NodeSet found(m_graph->nodes.size());
    for (std::size_t index = 0; index < found.size(); ++index) {
        const Node& node = m_graph->nodes[index];
        bool depends = false;
        for (const Variable* variable : node.signature.variables) {
            depends = depends || variables[variable->index];
        }
        for (int input = 0; input < std::ssize(node.inputs); ++input) {
            depends = depends || (found[node.inputs[input]] && passes(node, input));
        }
        found[index] = depends;
    }
    return found;
}

VariableSet variablesOf(const Graph& graph, const NodeSet& nodes, std::size_t count) {
    VariableSet found(count);
    for (std::size_t index = 0; index < nodes.size(); ++index) {
        if (nodes[index]) {
            for (const Variable* variable : graph.nodes[index].signature.variables) {
                found[variable->index] = true;
            }
        }
    }
    return found;
}

} // namespace thaw
