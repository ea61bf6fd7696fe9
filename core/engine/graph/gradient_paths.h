#pragma once

#include "core/engine/graph/graph.h"
#include "core/engine/variables/registry.h"

namespace thaw {

/// The differentiable paths of a graph, given which layers of the file are straight-through.
class GradientPaths {
public:
    GradientPaths(const Graph& graph, std::vector<bool> straightThrough)
        : m_graph(&graph), m_straightThrough(std::move(straightThrough)) {}

    /// Whether a gradient goes from a node's output to its input number `input`.
    bool passes(const Node& node, int input) const;

    /// The nodes whose outputs get a gradient from `sources`, those included. With `bridged`, as
    /// if every layer that can be straight-through were.
    NodeSet reached(const std::vector<int>& sources, bool bridged = false) const;

    /// The nodes whose outputs have a derivative with respect to one of these variables.
    NodeSet dependingOn(const VariableSet& variables) const;

private:
    const Graph* m_graph;
    std::vector<bool> m_straightThrough;
};

/// The variables that these nodes use, out of `count`.
VariableSet variablesOf(const Graph& graph, const NodeSet& nodes, std::size_t count);

} // namespace thaw
