#include "app/console.h"
#include "app/data_text.h"
#include "app/moment.h"
#include "app/subcommands.h"
#include "app/training.h"
#include "core/data/answer_files.h"
#include "core/engine/train/answering.h"
#include "core/engine/train/make_trainer.h"
#include "core/record/run_folder.h"

namespace thaw::app {

namespace {

Answerer modelOf(const Arguments& arguments) {
    RunMoment moment = momentOf(arguments);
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

} // namespace

int runPredict(const Arguments& arguments) {
    const bool files = namesAnswerFolder(arguments.to);
    if (!files) {
        checkPredictionFile(arguments.to);
    }
    const Answerer model = modelOf(arguments);
    const std::vector<GivenInput> inputs = givenInputs(arguments, model.experiment);
    const Readers readers = readersOf(arguments.to, arguments, model.experiment, inputs);
    const Answers answers =
        answer(model, inputs, arguments.output, arguments.cpu, consoleProgress(),
               files ? Purpose::MakingFiles : Purpose::Predicting);
    warn(answers.warnings);
    files ? writeAnswerFiles(arguments.to, answers, readers)
          : writeAnswers(arguments.to, answers, readers);
    say("Wrote {}: the output of \"{}\", of shape {}.", arguments.to, answers.layer,
        shapeText(answers.numbers.shape));
    return kSuccess;
}

} // namespace thaw::app
