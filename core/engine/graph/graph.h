#pragma once

#include "core/base/error.h"
#include "core/base/names.h"
#include "core/engine/graph/layer.h"
#include "core/engine/graph/shares.h"
#include "core/engine/graph/signature.h"

#include <map>
#include <memory>

namespace thaw {

/// One flag for each node of a graph.
using NodeSet = std::vector<bool>;

/// One value of the forward pass and how it comes about. A layer of the file is one node or a few:
/// itself, its activation, stages; and again each time that it is called.
struct Node {
    enum class Kind { Field, Layer, Loss };

    Kind kind = Kind::Layer;
    int origin = 0; ///< The index of the field, of the layer in the file, or of the loss.
    int caller = 0; ///< The layer of the file whose output this works towards: a call, or `origin`.
    std::string name;        ///< Under which it runs: "again/D.drop" within a call.
    std::vector<int> inputs; ///< Earlier nodes.
    Signature signature;
    std::unique_ptr<Layer> layer; ///< Null for a field, and for a view of the first input.

    std::optional<Shares> shares;

    bool isView() const { return kind == Kind::Layer && !layer; }

    /// Of its forward pass, in the units of cpu.h.
    double cost() const;
};

/// A layer as the file has it.
struct GraphLayer {
    std::string name;
    Names inputs;      ///< Fields and layers; a submodel is given as its last layer.
    std::string calls; ///< What a call runs.
    std::string type;
    std::string summary;
    int core = -1;   ///< The node that does its work; -1 for a call, or if it was left out.
    int output = -1; ///< The node of its value; -1 if it was left out.
    Place place;
};

struct GraphLoss {
    Names predictions;
    Names targets;
    int node = 0; ///< Its output is what a Loss reports.
};

/// What the forward pass computes. It never changes during a run.
struct Graph {
    Index batchSize = 0;
    std::vector<Node> nodes; ///< Fields first, then in the order in which they run.
    std::vector<GraphLayer> layers;
    std::vector<GraphLoss> losses;
    std::map<std::string, int, std::less<>> values; ///< Nodes by field, layer and submodel.

    /// The node of a field, layer or submodel. Throws with the nearest spelling.
    int nodeOf(std::string_view name, const Place& place) const;

    /// The nodes that `targets` are computed from, themselves included. It goes no further than
    /// the nodes that are `given`, if that is not empty.
    NodeSet ancestors(const std::vector<int>& targets, const NodeSet& given = {}) const;

    /// `layer "A.out"`, `loss "error"` or `field "x"`.
    std::string describe(int node) const;
};

/// Calls use(field, limit, node) for each field whose numbers a node takes as indices.
template <typename Use>
void forEachIndexField(const Graph& graph, Use use) {
    for (int index = 0; index < std::ssize(graph.nodes); ++index) {
        const Node& node = graph.nodes[index];
        if (node.signature.indexInput < 0) {
            continue;
        }
        const Node* source = &graph.nodes[node.inputs[node.signature.indexInput]];
        while (source->isView()) {
            source = &graph.nodes[source->inputs.front()];
        }
        if (source->kind == Node::Kind::Field) {
            use(source->origin, node.signature.indexLimit, index);
        }
    }
}

} // namespace thaw
