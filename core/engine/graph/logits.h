#pragma once

#include "core/engine/graph/graph.h"
#include "core/engine/graph/layer_type.h"

#include <functional>
#include <optional>

namespace thaw {

/// Finds the logits behind probabilities, so that a loss never applies a softmax or a sigmoid
/// twice. It sees through layers that only move numbers about, and runs those on the logits too.
class LogitFinder {
public:
    /// Adds a node that does to other inputs what `like` does, and returns it.
    using Repeat = std::function<int(int like, const LayerType& type, const Value& table,
                                     const std::vector<int>& inputs)>;

    LogitFinder(const Graph& graph, Repeat repeat) : m_graph(graph), m_repeat(std::move(repeat)) {}

    /// Call for each node that is made from a table, with the nodes that the table names.
    void notice(int node, const LayerType& type, const Value& table,
                const std::vector<int>& inputs);

    /// The node that this loss must read in place of `prediction`, which is mostly the same.
    int inputFor(const Value& loss, int prediction);

private:
    struct Made {
        const LayerType* type;
        Value table;
        std::vector<int> inputs;
    };

    const Shape& shapeOf(int node) const { return m_graph.nodes[node].signature.output.shape; }
    /// Whether it holds shares along `axis`, or without one, the values of a sigmoid.
    bool holdsProbabilities(int node, std::optional<Index> axis, int& budget) const;
    /// The axis of an input that becomes `axis` of the node, whole; or -1.
    Index axisBefore(int node, int input, Index axis) const;
    int logitsOf(int node);

    const Graph& m_graph;
    Repeat m_repeat;
    std::map<int, Made> m_made;
};

} // namespace thaw
