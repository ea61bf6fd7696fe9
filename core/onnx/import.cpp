#include "core/onnx/import.h"

#include "core/base/files.h"
#include "core/experiment/experiment.h"
#include "core/formats/safetensors.h"
#include "core/formats/text_encoding.h"
#include "core/onnx/document.h"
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
            "Some variables had to change their names, so rename them before load_state_dict: {}.",
            listNames(naming.changed, 24)));
    }
    if (!naming.added.empty()) {
        warnings.push_back(fmt::format(
            "The weights also hold large constants, so drop those before load_state_dict: {}.",
            listNames(naming.added, 24)));
    }
    if (!naming.bare.empty() && !source.listsBuffers) {
        warnings.push_back(fmt::format(
            "This file does not tell parameters from buffers. If {} should never train, freeze it.",
            listNames(naming.bare)));
    }
    return warnings;
}

} // namespace

ImportedModel convertOnnx(const fs::path& file, const Progress& progress) {
    const Place place{file.string()};
    progress.report("Reading the model", 0);
    const OnnxModel source = readOnnx(file);
    Conversion conversion = convertGraph(source, place, progress);
    progress.report("Finding the layers", 0);
    Net& net = conversion.net;
    try {
        net.scope.clear();
        recogniseUnrolled(conversion);
        joinRecurrent(net);
        recogniseAttention(net);
        spellOutOddDense(net);
        recogniseActivations(net);
        layOut(net);
    } catch (const Error& error) {
        throw Error(place, error.cause());
    }
    if (std::ranges::all_of(net.live(), [&](int id) { return net[id].is("input"); })) {
        fail(place, "the model has no layers: its output is its input");
    }
    Naming naming = nameLayers(net, conversion.inputs, source.optimized);
    const std::string title = file.stem().string();
    ImportedModel model = describe(isUtf8(title) ? title : "Imported model", conversion, naming);
    model.warnings = namingWarnings(naming, source);
    model.warnings.insert(model.warnings.end(), conversion.warnings.begin(),
                          conversion.warnings.end());
    return model;
}

ImportedModel importOnnx(const fs::path& file, const fs::path& folder, const Progress& progress) {
    const fs::path experimentFile = folder / "experiment.toml";
    const fs::path weightsFile = folder / kWeightsFile;
    std::error_code error;
    for (const fs::path& target : {experimentFile, weightsFile}) {
        if (fs::exists(fs::symlink_status(target, error))) {
            fail({target.string()}, "this file exists, and an import never overwrites one");
        }
    }
    ImportedModel model = convertOnnx(file, progress);
    progress.report("Writing the weights", 0);
    makeFolders(folder);
    TensorFile contents{std::move(model.weights)};
    writeSafetensors(weightsFile, contents);
    model.weights = std::move(contents.tensors);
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
