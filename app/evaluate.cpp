#include "app/console.h"
#include "app/data_text.h"
#include "app/subcommands.h"
#include "app/training.h"
#include "core/base/text.h"
#include "core/engine/train/run_assessment.h"
#include "core/record/run_folder.h"
#include "core/record/safe_output.h"

#include <algorithm>
#include <cmath>

namespace thaw::app {

namespace {

constexpr Index kWidestMatrix = 30;

std::string shareText(double share) {
    return std::isnan(share) ? "-" : fmt::format("{:.4f}", share);
}

void printCommonestConfusions(const Assessment::OfLoss& result) {
    std::vector<Names> rows{{"class", "taken for", "times"}};
    for (const auto& [expected, answered] : result.commonestConfusions(kWidestMatrix)) {
        rows.push_back({result.classes.begin()[expected], result.classes.begin()[answered],
                        grouped(result.count(expected, answered))});
    }
    say("\nThe largest entries of the confusion matrix");
    printTable(rows);
}

void printClasses(const Assessment::OfLoss& result) {
    const Index count = std::ssize(result.classes);
    std::vector<Names> shares{{"class", "precision", "recall"}};
    std::vector<Names> matrix{{""}};
    for (Index i = 0; i < count; ++i) {
        const std::string& name = result.classes.begin()[i];
        shares.push_back({name, shareText(result.precision(i)), shareText(result.recall(i))});
        matrix[0].push_back(name);
        matrix.push_back({name});
        for (Index answered = 0; answered < count && count <= kWidestMatrix; ++answered) {
            matrix.back().push_back(grouped(result.count(i, answered)));
        }
    }
    printTable(shares);
    if (count > kWidestMatrix) {
        printCommonestConfusions(result);
        return;
    }
    say("\nConfusion matrix: a row for each true class, a column for each answer");
    printTable(matrix);
}

void printWorst(const Assessment::OfLoss& result) {
    const bool single = !result.worst[0].expected.empty();
    std::vector<Names> rows{{"example", result.classes.empty() ? "off by" : "loss",
                             single ? "expected" : "", single ? "answered" : ""}};
    for (const Assessment::Miss& miss : result.worst) {
        rows.push_back(
            {miss.example, fmt::format("{:.6g}", miss.size), miss.expected, miss.answered});
    }
    say("\nThe worst examples");
    printTable(rows);
}

} // namespace

int runEvaluate(const Arguments& arguments) {
    requireEnding(arguments.to, ".csv");
    if (kindOfPath(arguments.subject) == PathKind::Experiment) {
        fail({arguments.subject}, "expected a run's folder or a checkpoint file");
    }
    const std::vector<GivenInput> inputs = givenInputs(arguments, runExperiment(arguments.subject));
    const RunAssessment judged =
        assessRun({arguments.subject, arguments.step}, inputs, runOptions(arguments));
    warn(judged.warnings);
    writeAssessment(arguments.to, judged.assessment);
    say("Step {}, on {}", grouped(judged.step), counted(judged.assessment.examples, "example"));
    printAccount(inputs.empty() ? DataInfo() : judged.data);
    for (const Assessment::OfLoss& result : judged.assessment.losses) {
        say("\nloss/{} {:.6g}", result.name, result.loss);
        if (!result.classes.empty()) {
            say("accuracy/{} {}", result.name, shareText(result.accuracy()));
            printClasses(result);
        }
        if (!result.worst.empty()) {
            printWorst(result);
        }
    }
    say("\nWrote {}.", arguments.to);
    return kSuccess;
}

} // namespace thaw::app
