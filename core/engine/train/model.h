#pragma once

#include "core/data/field_info.h"
#include "core/engine/graph/graph.h"
#include "core/engine/variables/registry.h"
#include "core/experiment/experiment.h"
#include "core/steer/outline.h"

namespace thaw {

/// An experiment's graph and variables, checked against its fields. No numbers are allocated yet.
struct Model {
    Model(const Experiment& experiment, const DataInfo& fields, int threads);

    Registry registry;
    Graph graph;
    Outline outline;

    std::size_t variableCount() const { return registry.variables().size(); }

    /// The nodes of these losses.
    std::vector<int> lossNodes(const std::vector<int>& losses) const;
    std::vector<int> allLossNodes() const;
};

} // namespace thaw
