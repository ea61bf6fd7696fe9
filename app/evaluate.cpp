#include "app/console.h"
#include "app/data_text.h"
#include "app/moment.h"
#include "app/subcommands.h"
#include "app/training.h"
#include "core/base/text.h"
#include "core/engine/train/run_assessment.h"
#include "core/record/run_folder.h"
#include "core/record/safe_output.h"

namespace thaw::app {

namespace fs = std::filesystem;

int runEvaluate(const Arguments& arguments) {
    requireEnding(arguments.to, ".csv");
    if (kindOfPath(arguments.subject) == PathKind::Experiment) {
        fail({arguments.subject}, "expected a run's folder or a checkpoint file");
    }
    const Experiment experiment = runExperiment(arguments.subject);
    const std::vector<GivenInput> inputs = givenInputs(arguments, experiment);
    if (!arguments.confusion.empty()) {
        requireEnding(arguments.confusion, ".csv");
        Paths read = pathsReadByRun(arguments.subject, arguments.dataPaths);
        std::ranges::transform(inputs, std::back_inserter(read), &GivenInput::file);
        requireSafeAnswers(arguments.confusion, read, false);
        if (weakly_canonical(absolute(fs::path(arguments.confusion))) ==
            weakly_canonical(absolute(fs::path(arguments.to)))) {
            fail({arguments.to}, "--to and --confusion need a file each");
        }
    }
    const RunAssessment judged = assessRun(momentOf(arguments), inputs, runOptions(arguments));
    warn(judged.warnings);
    if (!arguments.confusion.empty()) {
        if (!hasClassifier(judged.assessment)) {
            fail({arguments.subject}, "has no classifier, and so no confusion matrix");
        }
        writeConfusion(arguments.confusion, judged.assessment,
                       readersOf(arguments.confusion, arguments, experiment, inputs));
    }
    writeAssessment(arguments.to, judged.assessment,
                    readersOf(arguments.to, arguments, experiment, inputs));
    say("Step {}, on {}", grouped(judged.step), counted(judged.assessment.examples, "example"));
    printAccount(inputs.empty() ? DataInfo() : judged.data);
    for (const Assessment::OfLoss& result : judged.assessment.losses) {
        say("\nloss/{} {:.6g}", result.name, result.loss);
        if (!result.classes.empty()) {
            say("accuracy/{} {:.4f}", result.name, result.accuracy());
        }
        for (const ReportTable& table : reportTables(result)) {
            say("\n{}", table.title);
            printTable(table.rows);
        }
    }
    say("\nWrote {}{}{}.", arguments.to, arguments.confusion.empty() ? "" : " and ",
        arguments.confusion);
    return kSuccess;
}

} // namespace thaw::app
