#pragma once

#include "core/data/data.h"
#include "core/engine/train/predictor.h"
#include "core/engine/train/trainer.h"
#include "core/formats/npy.h"
#include "core/onnx/import.h"
#include "tests/support/scratch.h"

namespace thaw::test {

inline ImportedModel importBytes(const Scratch& scratch, const std::string& bytes) {
    return importOnnx(scratch.write("model.onnx", bytes), scratch / "out");
}

inline Tensor outputOf(const ImportedModel& model, const Tensor& input) {
    return predict(loadExperiment(model.experimentFile), {}, {{model.inputs.at(0).field, input}},
                   model.outputs.at(0).layer, {.threads = 1});
}

/// The weights after one step of SGD, with a rate of 0.1, on the mean squared error of one batch.
inline TensorMap afterOneStep(const ImportedModel& model, const Tensor& x, const Tensor& y) {
    const std::filesystem::path folder = model.experimentFile.parent_path();
    writeNpy(folder / "x.npy", x);
    writeNpy(folder / "y.npy", y);
    const Experiment experiment =
        loadExperiment(model.experimentFile,
                       {"data.train.x=" + (folder / "x.npy").string(),
                        "data.train.target=" + (folder / "y.npy").string(), "optimizer.type=sgd",
                        "optimizer.learning_rate=0.1", "loss.error.type=mse",
                        "loss.error.prediction=\"" + model.outputs.at(0).layer + '"'});
    Trainer trainer(experiment, Data::load(experiment.data), {.threads = 1});
    for (const ScheduleEntry& entry : experiment.schedule) {
        trainer.apply(entry.command);
    }
    trainer.step();
    return trainer.weights();
}

inline TensorMap weightsOf(const ImportedModel& model) {
    return copyOf(streamsOf(model.weights));
}

} // namespace thaw::test
