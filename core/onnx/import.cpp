#include "core/onnx/import.h"

#include "core/base/files.h"
#include "core/engine/graph/builder.h"
#include "core/engine/layers/catalogue.h"
#include "core/experiment/experiment.h"
#include "core/formats/safetensors.h"
#include "core/formats/text_encoding.h"
#include "core/onnx/document.h"
#include "core/onnx/free_sizes.h"
#include "core/onnx/layout.h"
#include "core/onnx/patterns.h"

#include <algorithm>

namespace thaw {
namespace {

namespace fs = std::filesystem;
using namespace importer;

Names namingWarnings(const Naming& naming, const OnnxModel& source) {
    Names warnings;
    if (!naming.overwritten.empty()) {
        warnings.push_back(fmt::format(
            "The export itself is wrong, and does not compute what the source model does: the "
            "exporter's optimizer has given {} the bias of another convolution.",
            listNames(naming.overwritten)));
    }
    if (source.optimized || !naming.lost.empty()) {
        warnings.push_back(fmt::format(
            "{}, so batch norms may be folded away, and trained weights may not go back into the "
            "source model. From PyTorch, export again with torch.onnx.export(..., optimize=False), "
            "or with dynamo=False and do_constant_folding=False. Keras keeps no names either way.",
            naming.lost.empty()
                ? "The exporter has optimized this model"
                : "The export has lost the names of the weights of " + listNames(naming.lost, 3)));
        return warnings;
    }
    if (!naming.changed.empty()) {
        warnings.push_back(fmt::format(
            "Some statistics had to change their names, so rename them before load_state_dict: {}.",
            listNames(naming.changed, 24)));
    }
    if (!naming.added.empty()) {
        warnings.push_back(fmt::format(
            "The weights also hold constants, so drop those before load_state_dict: {}.",
            listNames(naming.added, 24)));
    }
    if (!naming.bare.empty() && !source.roles) {
        warnings.push_back(fmt::format(
            "This file does not tell parameters from buffers. If {} should never train, freeze it.",
            listNames(naming.bare)));
    }
    return warnings;
}

ImportedModel layersOf(Conversion& conversion, const OnnxModel& source, const std::string& title) {
    Net& net = conversion.net;
    net.scope.clear();
    recogniseUnrolled(conversion);
    joinRecurrent(net);
    recogniseAttention(net);
    spellOutOddDense(net);
    recogniseActivations(net);
    layOut(net);
    if (std::ranges::all_of(net.live(), [&](int id) { return net[id].is("input"); })) {
        fail({}, "the model has no layers: its output is its input");
    }
    std::vector<int> inputs;
    for (const Conversion::Input& input : conversion.inputs) {
        inputs.push_back(input.node);
    }
    Naming naming = nameLayers(net, inputs, source.optimized);
    ImportedModel model = describe(title, conversion, naming);
    model.warnings = namingWarnings(naming, source);
    model.warnings.insert(model.warnings.end(), conversion.warnings.begin(),
                          conversion.warnings.end());
    return model;
}

/// Throws unless the engine takes the layers, and gives the shapes that the file has.
void requireRunnable(const ImportedModel& model) {
    const Value& table = model.document.at("model");
    const Value* ties = table.find("tie");
    const ModelSpec spec{table.at("layers").asArray(), ties != nullptr ? *ties : Value()};
    const std::vector<LayerType> noLosses;
    Blueprint blueprint{spec, {}, {}, 1, 1, layerCatalogue(), noLosses};
    for (const ImportedModel::Input& input : model.inputs) {
        blueprint.fields.push_back({input.field, input.shape});
    }
    Registry registry(spec.ties);
    try {
        const Graph graph = buildGraph(blueprint, registry);
        for (const ImportedModel::Output& output : model.outputs) {
            const Shape& shape = graph.nodes[graph.nodeOf(output.layer, {})].signature.output.shape;
            if (shape != withBatch(1, output.shape)) {
                fail({}, "\"{}\" would give the shape {}", output.layer, shapeText(shape));
            }
        }
    } catch (const Error& error) {
        fail({}, "the model cannot be imported, because of {}", error.what());
    }
}

} // namespace

ImportedModel convertOnnx(const fs::path& file, const Progress& progress,
                          std::optional<Index> freeSize) {
    progress.report("Reading the model", 0);
    const OnnxModel source = readOnnx(file);
    const std::string stem = file.stem().string();
    const std::string title = isUtf8(stem) ? stem : "Imported model";
    const auto reconvert = [&](const Sizing& sizing) -> std::optional<ImportedModel> {
        try {
            Conversion other = convertGraph(source, sizing, progress);
            return layersOf(other, source, title);
        } catch (const Error&) {
            return std::nullopt;
        }
    };
    try {
        Conversion conversion = convertGraph(source, {.freeSize = freeSize}, progress);
        progress.report("Finding the layers", 0);
        ImportedModel model = layersOf(conversion, source, title);
        requireRunnable(model);
        conversion.net.clear();
        settleSizes(model, conversion, reconvert);
        return model;
    } catch (const Error& error) {
        throw Error({file.string()}, error.cause());
    }
}

ImportedModel importOnnx(const fs::path& file, const fs::path& folder, const Progress& progress,
                         std::optional<Index> freeSize) {
    const fs::path experimentFile = folder / "experiment.toml";
    const fs::path weightsFile = folder / kWeightsFile;
    std::error_code error;
    for (const fs::path& target : {experimentFile, weightsFile}) {
        if (fs::exists(fs::symlink_status(target, error))) {
            fail({target.string()}, "this file exists, and an import never overwrites one");
        }
    }
    ImportedModel model = convertOnnx(file, progress, freeSize);
    progress.report("Writing the weights", 0);
    makeFolders(folder);
    streamSafetensors(weightsFile, {streamsOf(model.weights)});
    try {
        writeFile(experimentFile, experimentText(model.document));
    } catch (const Error&) {
        fs::remove(weightsFile, error);
        throw;
    }
    model.experimentFile = experimentFile;
    return model;
}

} // namespace thaw
