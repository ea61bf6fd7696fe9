#include "core/onnx/conversion.h"

#include "core/onnx/call.h"
#include "core/onnx/source_names.h"

#include <algorithm>
#include <unordered_map>

namespace thaw::importer {
namespace {

/// For a free batch size. More than one, so that work across examples shows.
constexpr Index kTrialBatch = 2;
constexpr Index kNoBatchAxis = -1;

const Converters& converters() {
    static const Converters kAll = [] {
        Converters all;
        for (const auto add : {addConstantOperators, addMovingOperators, addArithmeticOperators,
                               addReducingOperators, addProductOperators, addImageOperators,
                               addRecurrentOperators}) {
            add(all);
        }
        return all;
    }();
    return kAll;
}

/// The nodes that stand in the way, by operator and cause.
class Obstacles {
public:
    void add(const OnnxNode& node, const std::string& cause) {
        const std::string& name =
            node.name.empty() && !node.outputs.empty() ? node.outputs[0] : node.name;
        m_nodes[{node.op, cause}].push_back(fmt::format("\"{}\"", name));
    }

    /// Looks into every subgraph, whether it would run or not.
    void addUnknownOperators(const OnnxGraph& graph) {
        for (const OnnxNode& node : graph.nodes) {
            if (!converters().contains(node.op) && node.op != "Identity" && node.op != "If") {
                add(node, "this operator is not supported");
            }
            for (const auto& attribute : node.attributes) {
                if (attribute.second.graph) {
                    addUnknownOperators(*attribute.second.graph);
                }
            }
        }
    }

    bool empty() const { return m_nodes.empty(); }

    [[noreturn]] void raise(const Place& place) const {
        std::string lines;
        for (const auto& [what, nodes] : m_nodes) {
            lines += fmt::format("\n  {} at node{} {}: {}", what.first, nodes.size() > 1 ? "s" : "",
                                 listNames(nodes, 20), what.second);
        }
        fail(place, "the model cannot be imported, because of{}", lines);
    }

private:
    std::map<std::pair<std::string, std::string>, Names> m_nodes;
};

/// One walk through the graph, on a guess at the axis along which the inputs hold the batch.
class Walk {
public:
    Walk(const OnnxModel& model, const Place& place, const Progress& progress, Index batchAxis)
        : m_model(model), m_place(place), m_progress(progress) {
        m_obstacles.addUnknownOperators(model.graph);
        for (const OnnxInput& input : model.graph.inputs) {
            addInput(input, input.shape.size() < 2 ? std::min<Index>(batchAxis, 0) : batchAxis);
        }
        follow(model.graph);
    }

    const Obstacles& obstacles() const { return m_obstacles; }

    Conversion finish() {
        for (const std::string& name : m_model.graph.outputs) {
            const Operand& output = operand(name);
            if (const std::string flaw = whyLeftOut(output); !flaw.empty()) {
                m_result.warnings.push_back(
                    fmt::format("The output \"{}\" is left out: it is {}.", name, flaw));
                continue;
            }
            Shape shape = output.view.shape;
            const auto batch = output.batch.axis >= 0 ? shape.begin() + output.batch.axis
                               : m_batched            ? std::ranges::find(shape, 1)
                                                      : shape.end();
            if (batch != shape.end() && *batch == 1) {
                shape.erase(batch);
            }
            m_result.net.outputs.push_back(output.view.reshaped(shape));
            m_result.outputNames.push_back(name);
        }
        if (m_result.outputNames.empty()) {
            fail(m_place, "the model has no output that can be imported{}",
                 m_result.warnings.empty() ? "" : "\n  " + m_result.warnings.back());
        }
        return std::move(m_result);
    }

private:
    /// Empty if a layer can give this output.
    std::string whyLeftOut(const Operand& output) const {
        if (!output.lacking.empty()) {
            return "made from " + output.lacking + ", which no layer gives";
        }
        if (output.view.source < 0) {
            return "a sequence";
        }
        if (output.view.size() == 0) {
            return "empty";
        }
        return m_result.net.known(output.view) ? "a constant" : "";
    }

    void addInput(const OnnxInput& input, Index batchAxis) {
        Shape shape = input.shape;
        Operand value{.kind = input.kind};
        if (batchAxis >= 0 && batchAxis < std::ssize(shape)) {
            if (!std::exchange(m_batched, true)) {
                m_batchSize = shape[batchAxis] == 0 ? kTrialBatch : shape[batchAxis];
            }
            if (shape[batchAxis] != 0 && shape[batchAxis] != m_batchSize) {
                m_obstacles.add({input.name, "The input"},
                                "its batch size differs from the first's");
            }
            shape[batchAxis] = 1;
            value.batch.axis = m_batchSize > 1 ? batchAxis : -1;
        }
        for (std::size_t axis = 0; axis < shape.size(); ++axis) {
            if (shape[axis] == 0) {
                shape[axis] = shape.size() >= 4 ? 224 : 32;
                m_result.warnings.push_back(fmt::format(
                    "Axis {} of the input \"{}\" has a free size, and {} was taken. For another "
                    "size, change the field's shape, or export the model with that size.",
                    axis, input.name, shape[axis]));
            }
        }
        Shape example = shape;
        if (batchAxis >= 0 && batchAxis < std::ssize(shape)) {
            example.erase(example.begin() + batchAxis);
        }
        if (batchAxis == 1) {
            m_result.warnings.push_back(fmt::format("The input \"{}\" has the batch on its second "
                                                    "axis. Its field, like every field and "
                                                    "layer, has the examples first.",
                                                    input.name));
        }
        Node node{.type = "input", .shape = example, .name = input.name};
        value.view = m_result.net.add(std::move(node)).reshaped(shape);
        m_result.inputs.push_back(value.view.source);
        m_values[input.name] = value;
    }

    Operand stored(const OnnxTensor& tensor) {
        const bool named = isAuthorsName(tensor.name);
        const auto buffer = m_model.buffers.find(tensor.name);
        const bool isBuffer = buffer != m_model.buffers.end();
        const auto mask = [](double value) { return !(std::abs(value) < 1e9); };
        const bool trained =
            tensor.kind == Kind::Real && !isBuffer &&
            (named || (tensor.values->size() > 1 && std::ranges::none_of(*tensor.values, mask)));
        OnnxTensor kept = tensor;
        if (isBuffer && !buffer->second) {
            kept.name.clear();
        }
        return {m_result.net.stored(kept, trained ? "parameter" : "constant",
                                    trained || (isBuffer && buffer->second)),
                tensor.kind};
    }

    const Operand& operand(const std::string& name) const {
        const auto found = m_values.find(name);
        if (found == m_values.end()) {
            fail(m_place, "the model is damaged: it uses \"{}\" before anything gives it", name);
        }
        return found->second;
    }

    void follow(const OnnxGraph& graph) {
        m_result.net.scope.clear();
        for (const OnnxTensor& tensor : graph.initializers) {
            m_values[tensor.name] = stored(tensor);
        }
        for (const OnnxNode& node : graph.nodes) {
            if (const auto done = &node - graph.nodes.data(); done % 16 == 0) {
                m_progress.report("Converting the model",
                                  double(done) / double(graph.nodes.size()));
            }
            Call call{m_result.net, node, m_model.opset, m_batchSize};
            for (const std::string& name : node.inputs) {
                call.inputs.push_back(name.empty() ? nullptr : &operand(name));
            }
            const Operands results = resultsOf(call);
            for (std::size_t i = 0; i < node.outputs.size(); ++i) {
                m_values[node.outputs[i]] = results[i];
            }
        }
    }

    /// One for each output. A node that fails gives nothing, and so do those after it.
    Operands resultsOf(const Call& call) {
        const std::size_t count = call.node.outputs.size();
        for (const Operand* input : call.inputs) {
            if (input != nullptr && !input->lacking.empty()) {
                return Operands(count, {.lacking = input->lacking});
            }
        }
        try {
            m_result.net.scope = call.node.scope;
            Operands results = convert(call);
            if (results.size() < count) {
                fail({}, "expected at most {} outputs, found {}", results.size(), count);
            }
            return results;
        } catch (const Error& error) {
            m_obstacles.add(call.node, error.cause());
        } catch (const std::logic_error&) {
            m_obstacles.add(call.node, "its inputs or attributes are not what the operator takes");
        } catch (const std::bad_optional_access&) {
            m_obstacles.add(call.node, "an input or an attribute is missing");
        }
        return Operands(count, {.lacking = "a node that failed"});
    }

    Operands convert(const Call& call) {
        if (call.node.op == "Identity") {
            return {identity(call)};
        }
        if (call.node.op == "If") {
            const bool yes = call.net.values(call[0].view).at(0) != 0;
            const OnnxAttribute* branch = call.attribute(yes ? "then_branch" : "else_branch");
            if (branch == nullptr || !branch->graph) {
                fail({}, "a branch is missing");
            }
            follow(*branch->graph);
            Operands results;
            for (const std::string& name : branch->graph->outputs) {
                results.push_back(operand(name));
            }
            return results;
        }
        const auto found = converters().find(call.node.op);
        return found != converters().end()
                   ? found->second(call)
                   : Operands(call.node.outputs.size(), {.lacking = "an unknown operator"});
    }

    /// PyTorch's older exporter stores equal tensors once, and names the others with Identity.
    Operand identity(const Call& call) {
        const Operand& x = call[0];
        const Node& source = call.net.sourceOf(x.view);
        if (source.values && source.name == call.node.inputs[0] && call.node.scope.empty() &&
            !call.node.name.starts_with("node_")) {
            return stored({call.node.outputs.at(0), x.kind, x.view.shape, source.values});
        }
        return x;
    }

    const OnnxModel& m_model;
    const Place& m_place;
    const Progress& m_progress;
    Conversion m_result;
    Obstacles m_obstacles;
    std::unordered_map<std::string, Operand> m_values;
    Index m_batchSize = 1;
    bool m_batched = false;
};

/// The axes that may hold the batch, likeliest first.
std::vector<Index> batchAxesOf(const OnnxInput& input) {
    if (input.shape.size() < 2) {
        return input.shape == Shape{0} ? Shape{0} : Shape{kNoBatchAxis, 0};
    }
    const std::string& second = input.freeNames[1];
    if (second.starts_with("batch") || second.starts_with("Batch") || second == "N") {
        return {1, 0};
    }
    return input.shape.size() <= 3 ? Shape{0, 1, kNoBatchAxis} : Shape{0};
}

} // namespace

Conversion convertGraph(const OnnxModel& model, const Place& place, const Progress& progress) {
    if (model.graph.inputs.empty()) {
        fail(place, "the model has no input");
    }
    std::optional<Obstacles> likeliest;
    try {
        for (const Index axis : batchAxesOf(model.graph.inputs[0])) {
            Walk walk(model, place, progress, axis);
            if (walk.obstacles().empty()) {
                return walk.finish();
            }
            if (!likeliest) {
                likeliest = walk.obstacles();
            }
        }
    } catch (const Error& error) {
        throw Error(place, error.cause());
    }
    likeliest->raise(place);
}

} // namespace thaw::importer
