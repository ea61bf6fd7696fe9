#include "core/engine/graph/graph.h"

namespace thaw {

double Node::cost() const {
    constexpr double kCallCost = 5000;
    if (isView()) {
        return 0;
    }
    return kCallCost + signature.cost + kTouchCost * static_cast<double>(signature.output.size());
}

int Graph::nodeOf(std::string_view name, const Place& place) const {
    const auto found = values.find(name);
    if (found == values.end()) {
        Names known;
        for (const auto& [other, node] : values) {
            known.push_back(other);
        }
        fail(place, "\"{}\" is no field, layer or submodel{}", name, didYouMean(name, known));
    }
    return found->second;
}

NodeSet Graph::ancestors(const std::vector<int>& targets, const NodeSet& given) const {
    NodeSet found(nodes.size());
    for (const int target : targets) {
        found[target] = true;
    }
    for (std::size_t index = nodes.size(); index-- > 0;) {
        if (found[index] && (given.empty() || !given[index])) {
            for (const int input : nodes[index].inputs) {
                found[input] = true;
            }
        }
    }
    return found;
}

std::string Graph::describe(int node) const {
    const Node& one = nodes[node];
    if (one.kind != Node::Kind::Layer) {
        return fmt::format("{} \"{}\"", one.kind == Node::Kind::Field ? "field" : "loss", one.name);
    }
    const std::string text = fmt::format("layer \"{}\"", layers[one.origin].name);
    return one.caller == one.origin
               ? text
               : fmt::format("{} (called by \"{}\")", text, layers[one.caller].name);
}

} // namespace thaw
