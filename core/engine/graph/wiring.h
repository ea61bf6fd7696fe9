#pragma once

#include "core/engine/graph/graph.h"
#include "core/engine/graph/layer_type.h"
#include "core/experiment/model_spec.h"

namespace thaw {

constexpr std::size_t kMostLayers = 20'000;
constexpr std::size_t kMostNameDepth = 32;
constexpr std::size_t kMostNameBytes = 1024;

/// The catalogue's entry for a table's `type`.
const LayerType& typeOf(const Value& table, const std::vector<LayerType>& catalogue);

/// Checks the names, types and keys of a model's layers, and works out the inputs of each; no
/// shapes yet. Without `fields`, every input that is no layer or submodel is taken for a field.
std::vector<GraphLayer> wireLayers(const ModelSpec& spec, const std::optional<Names>& fields,
                                   const std::vector<LayerType>& catalogue);

/// The layers that a call of `name` runs.
std::vector<int> calledLayers(const std::vector<GraphLayer>& layers, std::string_view name);

/// What those layers take from outside, each once, in the order of first use.
Names outerInputs(const std::vector<GraphLayer>& layers, const std::vector<int>& called);

} // namespace thaw
