#include "core/onnx/conversion.h"

#include "core/onnx/call.h"
#include "core/onnx/initializers.h"
#include "core/onnx/places.h"
#include "core/onnx/source_names.h"

#include <algorithm>
#include <unordered_map>

namespace thaw::importer {
namespace {

constexpr Index kNoBatchAxis = -1;

const Converters& converters() {
    static const Converters kAll = [] {
        Converters all;
        for (const auto add : {addConstantOperators, addMovingOperators, addArithmeticOperators,
                               addReducingOperators, addProductOperators, addImageOperators,
                               addRecurrentOperators, addChoosingOperators, addPickingOperators}) {
            add(all);
        }
        return all;
    }();
    return kAll;
}

/// The walk itself converts these.
bool isBuiltIn(const OnnxNode& node) {
    return node.op == "Identity" || node.op == "If";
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
            if (!converters().contains(node.op) && !isBuiltIn(node)) {
                add(node, "this operator is not supported");
            }
            for (const auto& attribute : node.attributes) {
                if (attribute.second.graph) {
                    addUnknownOperators(*attribute.second.graph);
                }
            }
        }
    }

    void noteFreeSize(Index size) {
        m_hint = fmt::format("\nIts free sizes were taken as {}; thaw import --size gives another",
                             size);
    }

    bool empty() const { return m_nodes.empty(); }

    [[noreturn]] void raise() const {
        std::string lines;
        for (const auto& [what, nodes] : m_nodes) {
            lines += fmt::format("\n  {} at node{} {}: {}", what.first, nodes.size() > 1 ? "s" : "",
                                 listNames(nodes, 20), what.second);
        }
        fail({}, "the model cannot be imported, because of{}{}", lines, m_hint);
    }

private:
    std::map<std::pair<std::string, std::string>, Names> m_nodes;
    std::string m_hint;
};

/// One walk through the graph, on a guess at the axis along which the inputs hold the batch.
class Walk {
public:
    Walk(const OnnxModel& model, const Sizing& sizing, const Progress& progress)
        : m_model(model), m_sizing(sizing), m_progress(progress), m_initializers(model) {
        m_obstacles.addUnknownOperators(model.graph);
        m_result.sizing = {sizing.batchAxis, sizing.batchSize};
        for (const OnnxInput& input : model.graph.inputs) {
            addInput(input, input.shape.size() < 2 ? std::min<Index>(*sizing.batchAxis, 0)
                                                   : *sizing.batchAxis);
        }
        follow(model.graph);
    }

    const Obstacles& obstacles() const { return m_obstacles; }

    Conversion finish() {
        for (const std::string& name : m_model.graph.outputs) {
            const Operand& output = operand(name);
            if (output.lacking == kBatchStatistics) {
                fail({},
                     "the output \"{}\" is made from {}, which no prediction gives; export the "
                     "model in evaluation mode",
                     name, kBatchStatistics);
            }
            if (output.step) {
                fail({}, "the output \"{}\" depends on the examples' places in the batch", name);
            }
            if (const std::string flaw = whyLeftOut(output); !flaw.empty()) {
                m_result.warnings.push_back(
                    fmt::format("The output \"{}\" is left out: it is {}.", name, flaw));
                continue;
            }
            Shape shape = output.view.shape;
            const bool followed =
                output.batch.axis >= 0 &&
                (m_batchSize > 1 || (output.batch.size == 1 && output.batch.sure));
            const auto batch = followed    ? shape.begin() + output.batch.axis
                               : m_batched ? std::ranges::find(shape, 1)
                                           : shape.end();
            if (batch != shape.end() && *batch == 1) {
                shape.erase(batch);
            }
            m_result.net.outputs.push_back(output.view.reshaped(shape));
            m_result.outputNames.push_back(name);
        }
        if (m_result.outputNames.empty()) {
            fail({}, "the model has no output that can be imported{}",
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
        Conversion::Input described{0, input.kind, input.shape, input.freeNames};
        const bool batched = batchAxis >= 0 && batchAxis < std::ssize(input.shape);
        if (batched) {
            const Index size = input.shape[batchAxis];
            if (!std::exchange(m_batched, true)) {
                m_result.freeBatch = size == 0;
                m_batchSize = size == 0 ? m_sizing.batchSize : size;
            }
            if (size != 0 && size != m_batchSize) {
                m_obstacles.add({input.name, "The input"},
                                "its batch size differs from the first's");
            }
            described.declared.erase(described.declared.begin() + batchAxis);
            described.freeNames.erase(described.freeNames.begin() + batchAxis);
        }
        Shape example = described.declared;
        const Index freeSize = m_sizing.freeSize.value_or(input.shape.size() >= 4 ? 224 : 32);
        if (std::ranges::count(example, 0) > 0) {
            m_obstacles.noteFreeSize(freeSize);
        }
        std::ranges::replace(example, 0, freeSize);
        if (!m_sizing.examples.empty()) {
            example = m_sizing.examples[m_result.inputs.size()];
        }
        if (batchAxis == 1) {
            m_result.warnings.push_back(fmt::format("The input \"{}\" has the batch on its second "
                                                    "axis. Its field, like every field and "
                                                    "layer, has the examples first.",
                                                    input.name));
        } else if (!batched && !example.empty()) {
            m_result.warnings.push_back(fmt::format(
                "The input \"{}\" has no batch axis, so all of {} is one example of its field.",
                input.name, shapeText(example)));
        }
        Shape shape = example;
        if (batched) {
            shape.insert(shape.begin() + batchAxis, 1);
        }
        const View view = m_result.net.add({.type = "input", .shape = example, .name = input.name});
        m_values[input.name] = {view.reshaped(shape), input.kind, {batched ? batchAxis : -1}};
        described.node = view.source;
        m_result.inputs.push_back(std::move(described));
        m_result.sizing.examples.push_back(std::move(example));
    }

    Operand stored(const OnnxTensor& tensor) {
        return {m_initializers.add(tensor, m_result.net), tensor.kind};
    }

    const Operand& operand(const std::string& name) const {
        const auto found = m_values.find(name);
        if (found == m_values.end()) {
            fail({}, "the model is damaged: it uses \"{}\" before anything gives it", name);
        }
        return found->second;
    }

    void follow(const OnnxGraph& graph) {
        m_result.net.scope.clear();
        for (const OnnxTensor& tensor : graph.initializers) {
            m_values[tensor.name] = stored(tensor);
            m_storedNames.insert(tensor.name);
        }
        for (const OnnxNode& node : graph.nodes) {
            if (const auto done = &node - graph.nodes.data(); done % 16 == 0) {
                m_progress.report("Converting the model",
                                  double(done) / double(graph.nodes.size()));
            }
            Call call{m_result.net, node, m_model.opset, m_batchSize, {}, &m_result.warnings};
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
            if (converters().contains(call.node.op) || isBuiltIn(call.node)) {
                call.requireAllRead();
            }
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
            const bool yes = call.net.fixedValues(call[0].view).at(0) != 0;
            call.ignore({"then_branch", "else_branch"});
            call.net.weighsSizes = true;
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
                   ? convertWithPlaces(call, found->second)
                   : Operands(call.node.outputs.size(), {.lacking = "an unknown operator"});
    }

    /// PyTorch's older exporter stores equal tensors once, and names the others with Identity.
    Operand identity(const Call& call) {
        const Operand& x = call[0];
        if (m_storedNames.contains(call.node.inputs[0]) && call.node.scope.empty() &&
            m_model.exporter == Exporter::OlderTorch) {
            return stored(
                {call.node.outputs.at(0), x.kind, x.view.shape, call.net.sourceOf(x.view).values});
        }
        if (torchArguments(call.node, "detach") && isReal(x.kind) &&
            call.net.sourceOf(x.view).learnt) {
            return unary(call, x, "stop_gradient");
        }
        return x;
    }

    const OnnxModel& m_model;
    const Sizing& m_sizing;
    const Progress& m_progress;
    Initializers m_initializers;
    std::set<std::string> m_storedNames;
    Conversion m_result;
    Obstacles m_obstacles;
    std::unordered_map<std::string, Operand> m_values;
    Index m_batchSize = 1;
    bool m_batched = false;
};

/// The axes that may hold the batch, likeliest first. Where the first axis looks like a batch, a
/// model that works across it mixes examples, and is not tried in another way.
std::vector<Index> batchAxesOf(const OnnxInput& input) {
    const Shape& shape = input.shape;
    if (shape.size() < 2) {
        return shape == Shape{0} ? Shape{0} : Shape{kNoBatchAxis, 0};
    }
    const auto namedSo = [&](std::size_t axis) {
        const std::string& name = input.freeNames[axis];
        return name.starts_with("batch") || name.starts_with("Batch") || name == "N";
    };
    if (namedSo(1) && !namedSo(0)) {
        return {1, 0};
    }
    if (shape.size() > 3 || namedSo(0) || shape[0] == 1) {
        return {0};
    }
    const bool sequence = shape.size() == 3 || !isReal(input.kind);
    if (shape[0] == 0) {
        return sequence && shape[1] <= 1 ? Shape{0, 1} : Shape{0};
    }
    return sequence ? Shape{0, 1, kNoBatchAxis} : Shape{0, kNoBatchAxis};
}

} // namespace

Conversion convertGraph(const OnnxModel& model, const Sizing& sizing, const Progress& progress) {
    if (model.graph.inputs.empty()) {
        fail({}, "the model has no input");
    }
    std::optional<Obstacles> likeliest;
    for (const Index axis :
         sizing.batchAxis ? Shape{*sizing.batchAxis} : batchAxesOf(model.graph.inputs[0])) {
        Sizing tried = sizing;
        tried.batchAxis = axis;
        Walk walk(model, tried, progress);
        if (walk.obstacles().empty()) {
            return walk.finish();
        }
        if (!likeliest) {
            likeliest = walk.obstacles();
        }
    }
    likeliest->raise();
}

} // namespace thaw::importer
