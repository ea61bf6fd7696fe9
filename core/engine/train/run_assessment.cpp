#include "core/engine/train/run_assessment.h"

#include "core/data/data.h"
#include "core/engine/train/run_data.h"
#include "core/engine/train/trainer.h"
#include "core/session/stored_run.h"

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
    const TrainedModel model = trainedModel(makeTrainer, moment, options);
    if (inputs.empty() && (model.data.empty() || model.data[0].validationCount == 0)) {
        fail({moment.run.string()},
             "has no validation examples; give others with --input FIELD=FILE");
    }
    const std::shared_ptr<const Data> data =
        inputs.empty() ? recordedData(moment, options)
                       : Data::given(model.experiment.data, model.data, inputs, Purpose::Evaluating,
                                     options.progress, options.cpu.threads);
    Trainer trainer(model.experiment, data, options.cpu, Trainer::Start::Restored);
    trainer.adoptWeights(model.weights);
    return {{model.step, model.warnings}, assess(trainer, options.progress), data->info()};
}

} // namespace thaw
