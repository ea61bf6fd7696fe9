#include "core/engine/graph/fusion.h"

#include <utility>

namespace thaw {

void fuseNodes(Graph& graph) {
    std::vector<int> readers(graph.nodes.size());
    for (const Node& node : graph.nodes) {
        for (const int input : node.inputs) {
            ++readers[input];
        }
    }
    for (Node& node : graph.nodes) {
        if (!node.layer || node.inputs.size() != 1 || readers[node.inputs.front()] != 1) {
            continue;
        }
        Node& first = graph.nodes[node.inputs.front()];
        if (!first.layer) {
            continue;
        }
        Signature both = first.signature;
        std::unique_ptr<Layer> fused = first.layer->followedBy(*node.layer, both);
        if (!fused) {
            continue;
        }
        both.output = node.signature.output;
        both.cost += node.signature.cost;
        both.ownFloats += node.signature.ownFloats;
        both.variableNames.clear();
        node.signature = std::move(both);
        node.layer = std::move(fused);
        node.inputs = first.inputs;
        node.absorbed = std::exchange(node.origin, first.origin);
        first.signature.batchStatistics = false; // Moving them is now the reader's job.
    }
}

} // namespace thaw
