#include "app/console.h"
#include "app/subcommands.h"
#include "app/training.h"
#include "core/data/prediction_files.h"
#include "core/engine/train/predictor.h"
#include "core/engine/train/trainer.h"
#include "core/record/run_folder.h"
#include "core/record/safe_output.h"

#include <algorithm>

namespace thaw::app {

namespace {

struct PredictionModel {
    Experiment experiment;
    DataInfo data;
    std::optional<TensorMap> weights;
};

PredictionModel modelOf(const Arguments& arguments) {
    RunMoment moment{arguments.subject, arguments.step};
    std::optional<Experiment> experiment;
    if (kindOfPath(arguments.subject) == PathKind::Experiment) {
        if (arguments.step || !arguments.dataPaths.empty()) {
            fail({arguments.subject}, "--step and --data are for a run, and not an experiment");
        }
        experiment = experimentOf(arguments);
        if (!experiment->training.fromCheckpoint) {
            if (!experiment->model.weights) {
                warn("The experiment names no weights, so its model is untrained.");
            }
            return {std::move(*experiment)};
        }
        moment.run = *experiment->training.fromCheckpoint;
    }
    TrainedModel trained = trainedModel(makeTrainer, moment, runOptions(arguments));
    warn(trained.warnings);
    return {experiment.value_or(trained.experiment), std::move(trained.data),
            std::move(trained.weights)};
}

/// An experiment that is only run for its outputs need not declare the fields that it reads.
void requireField(const Experiment& experiment, const std::string& name, const Place& place) {
    Names fields;
    for (const FieldSpec& field : experiment.data.train) {
        fields.push_back(field.name);
    }
    Names layers;
    for (const Value& layer : experiment.model.layers) {
        const Value* input = layer.find("input");
        for (const std::string& read : input != nullptr ? input->asNames() : Names()) {
            if (std::ranges::none_of(layers, [&](auto& each) { return selects(read, each); })) {
                fields.push_back(read);
            }
        }
        layers.push_back(layer.at("name").asString());
    }
    if (!fields.empty() && std::ranges::count(fields, name) == 0) {
        fail(place, "unknown field \"{}\"{}", name, didYouMean(name, fields));
    }
}

} // namespace

int runPredict(const Arguments& arguments) {
    checkPredictionFile(arguments.to);
    const PredictionModel model = modelOf(arguments);
    requireSafeOutput(arguments.to, pathsReadBy(model.experiment));
    requireSafeOutput(arguments.to, pathsReadByRun(arguments.subject, arguments.dataPaths));
    TensorMap inputs;
    for (const std::string& input : arguments.inputs) {
        const std::size_t equals = input.find('=');
        if (equals == 0 || equals == std::string::npos || equals + 1 == input.size()) {
            fail({"--input " + input}, "expected FIELD=FILE");
        }
        const std::string field = input.substr(0, equals);
        if (inputs.contains(field)) {
            fail({"--input " + input}, "the field \"{}\" is given twice", field);
        }
        requireField(model.experiment, field, {"--input " + input});
        requireSafeOutput(arguments.to, {input.substr(equals + 1)});
        inputs[field] =
            loadPredictionInput(model.experiment.data, model.data, field, input.substr(equals + 1),
                                consoleProgress(), arguments.cpu.threads);
    }
    const Tensor output = predict(model.experiment, model.weights, inputs, arguments.output,
                                  arguments.cpu, consoleProgress());
    const std::string layer = arguments.output.empty()
                                  ? model.experiment.model.layers.back().at("name").asString()
                                  : arguments.output;
    writePrediction(arguments.to, layer, output);
    say("Wrote {}: the output of \"{}\", of shape {}.", arguments.to, layer,
        shapeText(output.shape));
    return kSuccess;
}

} // namespace thaw::app
