#pragma once

#include "core/engine/graph/layer_setup.h"
#include "core/onnx/export_graph.h"
#include "core/onnx/layer_settings.h"

namespace thaw::exporter {

/// One layer as it is written out.
struct Site {
    ExportGraph& graph;
    /// The layer has been made with it, for one example: it has the settings, the shapes and the
    /// variables.
    const LayerSetup& setup;
    std::string name;
    Names inputs;
    const TensorMap& weights;

    const std::string& x() const { return inputs.at(0); }
    const Shape& output() const { return setup.signature.output.shape; }
    Index rank() const { return std::ssize(setup.input()); }
    Value setting(std::string_view key) const { return setup.setting(key); }
    /// Counted from the front, of the input or of a value with `more` axes.
    Index axis(Index more = 0) const {
        return (setting("axis").asInteger() + rank() + more) % (rank() + more);
    }

    /// The initializer of a variable or a statistic; empty if the layer has no such.
    std::string stored(std::string_view key) const;
    /// The operator on the inputs.
    std::string apply(const std::string& op, std::vector<Attribute> attributes = {}) const {
        return graph.add(op, inputs, std::move(attributes));
    }
    /// Notes which function of PyTorch the last node stands for.
    void standsFor(std::string_view function, std::string_view arguments = "") const;
};

/// Adds a layer's nodes, and returns its output.
using LayerExport = std::string (*)(const Site&);
using LayerExports = std::map<std::string, LayerExport, std::less<>>;

/// An entry for each layer type, but for "noise" and "expand", which the walk itself writes.
const LayerExports& layerExports();

void addWeightedExports(LayerExports& to);
void addSpectralExports(LayerExports& to);

} // namespace thaw::exporter
