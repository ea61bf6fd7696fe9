#include "core/engine/graph/logits.h"

#include "core/engine/graph/wiring.h"

#include <algorithm>

namespace thaw {

namespace {

/// Keeps a logarithm and its gradient finite.
constexpr double kLeastProbability = 1e-30;

} // namespace

void LogitFinder::notice(int node, const LayerType& type, const Value& table,
                         const std::vector<int>& inputs) {
    std::vector<const Node*> sources;
    for (const int input : inputs) {
        sources.push_back(&m_graph.nodes[input]);
    }
    Node& made = m_graph.nodes[node];
    made.shares = sharesAfter(table, sources, made.signature.output.shape);
    if (made.shares && !made.shares->blended) {
        m_made.emplace(node, Made{&type, table, inputs});
    }
}

int LogitFinder::inputFor(const Value& loss, int prediction) {
    const std::string& type = loss.at("type").asString();
    std::optional<Index> axis;
    if (type == "cross_entropy") {
        axis = loss.find("axis") != nullptr ? loss.at("axis").asInteger() : -1;
    }
    const Node& node = m_graph.nodes[prediction];
    if (!type.ends_with("cross_entropy") || !holdsProbabilities(node, axis)) {
        return prediction;
    }
    return node.shares->blended ? logitsFrom(prediction, axis.has_value()) : logitsOf(prediction);
}

int LogitFinder::logitsOf(int node) {
    const Made& made = m_made.at(node);
    if (made.type->name == "softmax" || made.type->name == "sigmoid") {
        return made.inputs.front();
    }
    std::vector<int> inputs(made.inputs.size());
    std::ranges::transform(made.inputs, inputs.begin(), [&](int input) { return logitsOf(input); });
    return m_repeat(node, *made.type, made.table, inputs);
}

int LogitFinder::logitsFrom(int node, bool classes) {
    const auto add = [&](Value::Table entries, const std::vector<int>& inputs) {
        const Value table(std::move(entries));
        return m_repeat(node, typeOf(table, m_types), table, inputs);
    };
    const auto logOf = [&](int input) {
        const int positive = add({{"type", "clamp"}, {"min", kLeastProbability}}, {input});
        return add({{"type", "log"}}, {positive});
    };
    const int yes = logOf(node);
    if (classes) {
        return yes;
    }
    const int no = logOf(add({{"type", "scale"}, {"factor", -1}, {"offset", 1}}, {node}));
    return add({{"type", "subtract"}}, {yes, no});
}

} // namespace thaw
