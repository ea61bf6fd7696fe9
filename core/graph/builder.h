#pragma once

#include "core/graph/graph.h"
#include "core/graph/layer_type.h"
#include "core/graph/model_spec.h"
#include "core/variables/registry.h"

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
    int threads = 1; ///< Of the engine that will run it.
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
