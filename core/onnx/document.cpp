#include "core/onnx/document.h"

#include <algorithm>

namespace thaw::importer {
namespace {

constexpr Index kPlaceholderExamples = 32;

Value layerTable(const Net& net, const Naming& naming, int id, int previous) {
    const Node& node = net[id];
    Value table = Value::Table{{"name", naming.names.at(id)}};
    if (const auto call = naming.calls.find(id); call != naming.calls.end()) {
        table.set("call", naming.names.at(call->second));
    } else {
        table.set("type", node.type);
        for (const auto& [key, value] : node.settings.asTable()) {
            table.set(key, value);
        }
        const auto isBias = [](const auto& entry) {
            return entry.first.find("bias") != std::string::npos;
        };
        const bool couldHaveBias = !node.weights.empty() && !node.inputs.empty() &&
                                   !node.is("embedding") && !node.is("prelu");
        if (couldHaveBias && std::ranges::none_of(node.weights, isBias)) {
            table.set("bias", false);
        }
        if (node.is("group_norm") && node.weights.empty()) {
            table.set("affine", false);
        }
    }
    Names inputs;
    for (const View& input : node.inputs) {
        inputs.push_back(naming.names.at(input.source));
    }
    if (inputs.size() > 1) {
        table.set("input", inputs);
    } else if (inputs.size() == 1 && node.inputs[0].source != previous) {
        table.set("input", inputs[0]);
    }
    return table;
}

Value modelTable(const Net& net, const Naming& naming) {
    Value::Array layers;
    for (int previous = -1; const int id : naming.layers) {
        layers.push_back(layerTable(net, naming, id, std::exchange(previous, id)));
    }
    Value table = Value::Table{{"weights", kWeightsFile}};
    if (!naming.ties.asTable().empty()) {
        table.set("tie", naming.ties);
    }
    table.set("layers", std::move(layers));
    return table;
}

/// The rows of the smallest embedding that an input indexes, or 0.
Index indicesOf(const Net& net, const Naming& naming, int input) {
    Index rows = 0;
    for (const int id : naming.layers) {
        if (net[id].is("embedding") && std::ranges::count(net.live(net[id].inputs), input) > 0) {
            rows = rows == 0 ? net[id].integer("count") : std::min(rows, net[id].integer("count"));
        }
    }
    return rows;
}

/// With `classes`, whole numbers below it.
Value placeholder(const Shape& shape, Index classes) {
    Value field = Value::Table{{"generate", classes > 0 ? "classes" : "normal"}};
    if (classes > 0) {
        field.set("classes", classes);
    }
    field.set("count", kPlaceholderExamples);
    if (!shape.empty()) {
        field.set("shape", shape);
    }
    return field;
}

bool givesProbabilities(const Node& node) {
    return (node.is("softmax") || node.is("log_softmax")) && node.settings.asTable().empty();
}

int headOf(const Net& net, int id) {
    while (givesProbabilities(net[id]) || unaryFunction(net[id])) {
        id = net[id].inputs[0].source;
    }
    return net[id].is("dense") ? id : -1;
}

/// A guess at how an output is trained: its loss, whose target goes into `fields`.
Value lossFor(const Net& net, Naming& naming, int id, Value& fields) {
    const Node& output = net[id];
    const bool binary = output.is("sigmoid");
    const bool scores = output.is("dense") && output.settings.find("activation") == nullptr;
    const bool classes = (givesProbabilities(output) || scores) && output.shape.back() > 1;
    const int logits = binary || (classes && !scores) ? output.inputs[0].source : id;
    const std::string target = naming.tree.take("target");
    fields.set(target, classes ? placeholder({output.shape.begin(), output.shape.end() - 1},
                                             output.shape.back())
                               : placeholder(output.shape, binary ? 2 : 0));
    return Value::Table{{"name", naming.tree.take("error")},
                        {"type", classes  ? "cross_entropy"
                                 : binary ? "binary_cross_entropy"
                                          : "mse"},
                        {"prediction", naming.names.at(logits)},
                        {"target", target}};
}

} // namespace

ImportedModel describe(const std::string& title, const Conversion& conversion, Naming& naming) {
    const Net& net = conversion.net;
    ImportedModel model;
    Value fields;
    for (const Conversion::Input& input : conversion.inputs) {
        const int id = input.node;
        const Index indices = indicesOf(net, naming, id);
        model.inputs.push_back({naming.names.at(id), net[id].shape, indices});
        fields.set(naming.names.at(id),
                   placeholder(net[id].shape, indices > 0 || isReal(input.kind) ? indices : 2));
    }
    Value::Array losses;
    for (const View& output : net.outputs) {
        const int head = headOf(net, output.source);
        model.outputs.push_back(
            {naming.names.at(output.source), output.shape,
             head < 0 || naming.calls.contains(head) ? "" : naming.names.at(head)});
        losses.push_back(lossFor(net, naming, output.source, fields));
    }
    model.document = Value::Table{
        {"format", 1},
        {"name", title},
        {"description", "Imported from ONNX. Its data is random until you put in your own."},
        {"data", Value::Table{{"train", fields}}},
        {"model", modelTable(net, naming)},
        {"loss", std::move(losses)},
        {"optimizer", Value::Table{{"type", "adam"}, {"learning_rate", 1e-4}}},
        {"training", Value::Table{{"steps", 100}, {"batch_size", 8}}}};
    if (!naming.frozen.empty()) {
        model.document.set("schedule",
                           Value::Array{Value::Table{{"at", 0}, {"freeze", naming.frozen}}});
    }
    model.weights = std::move(naming.weights);
    return model;
}

} // namespace thaw::importer
