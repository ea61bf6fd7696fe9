#include "core/onnx/export.h"

#include "core/base/files.h"
#include "core/engine/graph/builder.h"
#include "core/engine/graph/wiring.h"
#include "core/engine/layers/catalogue.h"
#include "core/engine/train/make_trainer.h"
#include "core/onnx/export_units.h"
#include "core/onnx/layer_exports.h"
#include "core/record/readers.h"
#include "core/record/safe_output.h"

namespace thaw {
namespace exporter {
namespace {

/// What a field or a layer gives.
struct Signal {
    std::string name;
    Port port;
    /// It is the same for each example, and has size 1 on the batch axis until a layer needs more.
    bool lone = false;
};

using Signals = std::map<std::string, Signal, std::less<>>;

/// Goes through the layers as the engine does, and has each make its shapes and its variables.
class ModelWalk {
public:
    ModelWalk(const Experiment& experiment, const DataInfo& data, const TensorMap& weights,
              const std::string& output)
        : m_experiment(experiment), m_data(data), m_weights(weights),
          m_registry(experiment.model.ties) {
        const std::vector<LayerType> noLosses;
        Blueprint blueprint{experiment.model, {}, {}, 1, 1, layerCatalogue(), noLosses, output};
        for (const FieldInfo& field : data) {
            blueprint.fields.push_back({field.name, field.shape});
        }
        m_model = buildGraph(blueprint, m_registry);
    }

    OnnxExport run(const std::string& output) {
        const std::string& last = output.empty() ? m_model.layers.back().name : output;
        Signals signals = addFields();
        Signal result;
        for (int index = 0; index < std::ssize(m_model.layers); ++index) {
            if (m_model.layers[index].output >= 0) {
                result = signals[m_model.layers[index].name] = addLayer(index, signals);
            }
        }
        m_graph.scope = last;
        Shape shape = result.port.shape;
        std::string y = whole(result);
        if (result.port.batched) {
            y = finished(m_graph, y, exampleShape(shape), last, output.empty(), m_experiment,
                         m_data);
            shape[0] = 0;
        }
        const bool taken = m_graph.initializers.contains(last) ||
                           std::ranges::count(m_graph.inputs, last, &ExportGraph::Port::name) > 0;
        m_graph.output = {taken ? last + "/output" : last, Float, shape};
        m_graph.add("Identity", {y});
        m_graph.nodes.back().outputs = {m_graph.output.name};
        m_graph.title = m_experiment.name;
        return {m_graph.bytes(), m_warnings};
    }

private:
    Signals addFields() {
        std::set<int> indices;
        forEachIndexField(m_model, [&](int field, Index /*limit*/, int user) {
            if (m_model.layers[m_model.nodes[user].origin].type == "embedding") {
                indices.insert(field);
            }
        });
        std::set<int> used;
        for (const Node& node : m_model.nodes) {
            if (!node.signature.random || node.signature.passage == Passage::Open) {
                used.insert(node.inputs.begin(), node.inputs.end()); // Noise reads nothing.
            }
        }
        Signals signals;
        for (int index = 0; index < std::ssize(m_data); ++index) {
            const FieldInfo& field = m_data[index];
            Signal& signal = signals[field.name] = {field.name, {withBatch(1, field.shape)}};
            if (used.contains(index)) {
                const bool integral = indices.contains(index);
                m_graph.scope = field.name;
                m_graph.inputs.push_back(
                    {field.name, integral ? Int64 : Float, withBatch(0, field.shape)});
                signal.name = integral ? m_graph.cast(field.name, Float)
                                       : prepared(m_graph, field.name, field, m_warnings);
            }
        }
        return signals;
    }

    Signal addLayer(int index, const Signals& signals) {
        const GraphLayer& layer = m_model.layers[index];
        const Value& table = m_experiment.model.layers[index];
        std::vector<Signal> inputs;
        for (const std::string& input : layer.inputs) {
            inputs.push_back(signals.at(input));
        }
        Signal result = layer.calls.empty() ? addOwn(layer, table, inputs) : addCall(layer, inputs);
        if (const Value* activation = table.find("activation")) {
            result = addOwn(layer, Value::Table{{"type", *activation}}, {result});
        }
        return result;
    }

    Signal addCall(const GraphLayer& call, const std::vector<Signal>& inputs) {
        const std::vector<int> called = calledLayers(m_model.layers, call.calls);
        Signals signals;
        for (std::size_t i = 0; const std::string& name : outerInputs(m_model.layers, called)) {
            signals[name] = inputs[i++];
        }
        Signal result;
        for (const int index : called) {
            result = signals[m_model.layers[index].name] = addLayer(index, signals);
        }
        return result;
    }

    Signal addOwn(const GraphLayer& layer, const Value& table, const std::vector<Signal>& inputs) {
        std::vector<Port> ports;
        for (const Signal& input : inputs) {
            ports.push_back({input.port.shape, input.port.batched});
        }
        const LayerType& entry = typeOf(table, layerCatalogue());
        LayerSetup setup(entry, table, layer.name, ports, 1, 1, m_registry);
        entry.make(setup);
        if (setup.signature.mixesExamples) {
            fail(layer.place, "it depends on the examples' places in the batch, so it cannot be "
                              "exported with a free batch size");
        }
        const std::string& type = setup.type();
        const Port& port = setup.signature.output;
        m_graph.scope = layer.name;
        if (type == "expand") {
            return {m_graph.unsqueezed(inputs[0].name, {0}), port, true};
        }
        if (type == "noise") {
            return {addNoise(layer.name, port), port};
        }
        const bool lone = port.batched && std::ranges::all_of(inputs, [](const Signal& input) {
                              return input.lone || !input.port.batched;
                          });
        const bool needsWhole = !lone && (type == "concat" || type == "stack" || type == "take");
        Site site{m_graph, setup, layer.name, {}, m_weights};
        for (const Signal& input : inputs) {
            site.inputs.push_back(needsWhole ? whole(input) : input.name);
        }
        return {layerExports().at(type)(site), port, lone};
    }

    std::string addNoise(const std::string& layer, const Port& port) {
        const std::size_t earlier = std::ranges::count_if(m_graph.inputs, [&](const auto& input) {
            return input.name == layer || input.name.starts_with(layer + '/');
        });
        std::string name = earlier == 0 ? layer : fmt::format("{}/{}", layer, earlier + 1);
        m_graph.inputs.push_back({name, Float, withBatch(0, exampleShape(port.shape))});
        m_warnings.push_back(
            fmt::format("The noise \"{}\" is an input: give it standard normal numbers.", name));
        return name;
    }

    std::string whole(const Signal& signal) {
        return signal.lone ? m_graph.forEachExample(signal.name, signal.port.shape.size())
                           : signal.name;
    }

    const Experiment& m_experiment;
    const DataInfo& m_data;
    const TensorMap& m_weights;
    Registry m_registry;
    Graph m_model;
    ExportGraph m_graph;
    Names m_warnings;
};

} // namespace
} // namespace exporter

OnnxExport onnxOf(const Experiment& experiment, const DataInfo& data, const TensorMap& weights,
                  const std::string& output) {
    return exporter::ModelWalk(experiment, data, weights, output).run(output);
}

Exported exportOnnx(const RunMoment& moment, const std::filesystem::path& file,
                    const std::string& output, const RunOptions& options) {
    requireEnding(file, ".onnx");
    requireSafeOutput(file, pathsReadByRun(moment.run, options.dataPaths));
    TrainedModel model = trainedModel(makeTrainer, moment, options);
    if (!abilitiesOf(model.experiment).wired) {
        fail({moment.run.string()},
             "is the run of a script, whose model only {} can export to ONNX",
             model.experiment.framework);
    }
    options.progress.report("Writing the model", 0);
    const OnnxExport onnx = onnxOf(model.experiment, model.data, model.weights, output);
    options.progress.report("Writing the model", 0.5);
    writeFile(file, onnx.bytes,
              readersAllowed(pathsReadByRun(moment.run, options.dataPaths), file));
    model.warnings.insert(model.warnings.end(), onnx.warnings.begin(), onnx.warnings.end());
    return {model.step, std::move(model.warnings)};
}

Names exportableLayers() {
    Names types{"expand", "noise"};
    for (const auto& entry : exporter::layerExports()) {
        types.push_back(entry.first);
    }
    return types;
}

} // namespace thaw
