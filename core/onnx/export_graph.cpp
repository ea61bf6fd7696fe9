#include "core/onnx/export_graph.h"

#include "core/base/error.h"

namespace thaw::exporter {

std::string ExportGraph::add(const std::string& op, Names from, std::vector<Attribute> attributes) {
    // No layer, field or variable has a slash in its name.
    std::string name = fmt::format("/{}/{}_{}", scope, op, nodes.size());
    nodes.push_back({std::move(name), op, std::move(from), {}, std::move(attributes)});
    return nextOutput();
}

std::string ExportGraph::nextOutput() {
    Node& node = nodes.back();
    return node.outputs.emplace_back(fmt::format("{}_output_{}", node.name, node.outputs.size()));
}

std::string ExportGraph::reshaped(const std::string& x, Shape shape) {
    shape[0] = 0;
    return add("Reshape", {x, integers(std::move(shape))});
}

std::string ExportGraph::transposed(const std::string& x, Shape order) {
    return add("Transpose", {x}, {{"perm", std::move(order)}});
}

std::string ExportGraph::unsqueezed(const std::string& x, Shape axes) {
    return add("Unsqueeze", {x, integers(std::move(axes))});
}

std::string ExportGraph::sliced(const std::string& x, Index axis, Index start, Index stop,
                                Index step) {
    return add("Slice",
               {x, integers({start}), integers({stop}), integers({axis}), integers({step})});
}

std::string ExportGraph::forEachExample(const std::string& x, std::size_t rank) {
    if (inputs.empty()) {
        fail({}, "the output depends on no field, so an ONNX model of it would have no input");
    }
    std::string shape = add("Shape", {inputs[0].name}, {{"end", 1}});
    if (rank > 1) {
        shape = add("Concat", {shape, integers(Shape(rank - 1, 1))}, {{"axis", 0}});
    }
    return add("Expand", {x, shape});
}

} // namespace thaw::exporter
