#pragma once

#include "core/engine/graph/graph.h"
#include "core/engine/graph/layer_type.h"

#include <functional>
#include <optional>

namespace thaw {

/// Finds the logits behind probabilities, so that a loss never applies a softmax or a sigmoid
/// twice. It sees through layers that only move numbers about, and runs those on the logits too.
/// After a layer that blends probabilities, such as a mean, it takes their logarithm instead.
class LogitFinder {
public:
    /// Adds a node that counts towards the layer of `like`, and returns it.
    using Repeat = std::function<int(int like, const LayerType& type, const Value& table,
                                     const std::vector<int>& inputs)>;

    LogitFinder(Graph& graph, const std::vector<LayerType>& types, Repeat repeat)
        : m_graph(graph), m_types(types), m_repeat(std::move(repeat)) {}

    /// Call for each node that is made from a table, with the nodes that the table names. It
    /// gives the node its `shares`.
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

    int logitsOf(int node);
    /// Logits whose softmax, or without `classes` whose sigmoid, is the node's value.
    int logitsFrom(int node, bool classes);

    Graph& m_graph;
    const std::vector<LayerType>& m_types;
    Repeat m_repeat;
    std::map<int, Made> m_made;
};

} // namespace thaw
