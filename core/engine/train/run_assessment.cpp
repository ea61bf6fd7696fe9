#include "core/engine/train/run_assessment.h"

#include "core/data/data.h"
#include "core/engine/train/run_data.h"
#include "core/engine/train/trainer.h"
#include "core/session/stored_run.h"

#include <algorithm>

namespace thaw {

namespace {

std::shared_ptr<const Data> recordedData(const RunMoment& moment, const RunOptions& options) {
    const StoredRun run(makeTrainer, moment.run, options);
    BackendOrder order{.experiment = run.experiment(),
                       .cpu = options.cpu,
                       .checkpoint = &run.newest().contents,
                       .data = options.data,
                       .progress = options.progress};
    return dataFor(order);
}

} // namespace

RunAssessment assessRun(const RunMoment& moment, const std::vector<GivenInput>& inputs,
                        const RunOptions& options) {
    TrainedModel model = trainedModel(makeTrainer, moment, options);
    if (inputs.empty() && (model.data.empty() || model.data[0].validationCount == 0)) {
        fail({moment.run.string()},
             "has no validation examples; give others with --input FIELD=FILE");
    }
    // A test set is judged with the class weights of the training examples.
    const bool counts = std::ranges::any_of(model.experiment.losses, [](const LossSpec& loss) {
        const Value* weights = loss.table.find("class_weights");
        return weights != nullptr && weights->isString();
    });
    const std::shared_ptr<const Data> own =
        inputs.empty() || counts ? recordedData(moment, options) : Data::described(model.data);
    const std::shared_ptr<const Data> data =
        inputs.empty() ? own
                       : Data::given(model.experiment.data, model.data, inputs, Purpose::Evaluating,
                                     options.progress, options.cpu.threads);
    Trainer trainer(model.experiment, data, options.cpu, Trainer::Start::Restored, own.get());
    trainer.adoptWeights(std::exchange(model.weights, {}));
    return {{model.step, model.warnings},
            assess(trainer, options.progress),
            data->info(),
            inputs.empty() ? Names() : data->notes()};
}

} // namespace thaw
