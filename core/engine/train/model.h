#pragma once

#include "core/data/field_info.h"
#include "core/engine/graph/graph.h"
#include "core/engine/train/outline.h"
#include "core/engine/variables/registry.h"
#include "core/experiment/experiment.h"

namespace thaw {

/// An experiment's graph and variables, checked against its fields. No numbers are allocated yet.
struct Model {
    Model(const Experiment& experiment, const DataInfo& fields, int threads);

    Registry registry;
    Graph graph;
    Outline outline;
    std::vector<int> submodelOf; ///< By variable: its place among the outline's submodels.

    std::size_t variableCount() const { return registry.variables().size(); }

    /// The nodes of these losses.
    std::vector<int> lossNodes(const std::vector<int>& losses) const;
    std::vector<int> allLossNodes() const;

    /// The names of the variables in a set.
    Names namesOf(const VariableSet& variables) const;
};

} // namespace thaw
