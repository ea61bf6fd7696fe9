#pragma once

#include "core/engine/graph/graph.h"
#include "core/engine/graph/layer_type.h"
#include "core/engine/variables/registry.h"
#include "core/experiment/model_spec.h"

namespace thaw {

struct FieldShape {
    std::string name;
    Shape shape; ///< Of one example.
};

/// All that a graph is built from.
struct Blueprint {
    const ModelSpec& model;
    std::vector<const Value*> losses;
    std::vector<FieldShape> fields;
    Index batchSize = 1;
    int threads = 1; ///< Of the Cpu that will run it.
    const std::vector<LayerType>& layerTypes;
    const std::vector<LayerType>& lossTypes;
    /// Build only what this layer or submodel depends on; an empty name means the last layer.
    std::optional<std::string> only;
};

/// Checks every key, name and shape, and declares the variables in the registry.
Graph buildGraph(const Blueprint& blueprint, Registry& registry);

/// The types that a layer's `activation` may name.
Names activationNames(const std::vector<LayerType>& layerTypes);

} // namespace thaw
