#include "core/session/trial/trial.h"

#include "app/console.h"
#include "app/subcommands.h"
#include "app/training.h"
#include "core/base/braces.h"
#include "core/base/text.h"
#include "core/engine/train/make_trainer.h"

#include <cmath>

namespace thaw::app {

namespace {

std::string spreadText(const Spread& spread) {
    if (std::isnan(spread.mean)) {
        return {};
    }
    return fmt::format("{:.4g}", spread.mean) +
           (std::isnan(spread.sd) ? "" : fmt::format(" ± {:.2g}", spread.sd));
}

} // namespace

int runTrial(const Arguments& arguments) {
    catchStopSignals();
    const TrialOrder order{{arguments.subject, arguments.step},
                           arguments.out,
                           {arguments.steps.value_or(1), arguments.seeds, arguments.candidates, 1,
                            arguments.shortlist.value_or(kShortlistLength)}};
    TrialResult result;
    try {
        result = thaw::runTrial(makeTrainer, order, runOptions(arguments));
    } catch (const Cancelled&) {
        complain("stopped before the trial was done; the same command takes it up again");
        return kFailure;
    }
    warn(result.warnings);
    std::vector<Names> rows{{"trial", result.metric, "gain", "trains", "ms a step"}};
    for (const TrialRow& row : result.rows) {
        rows.push_back({row.name, spreadText(row.value), row.command ? spreadText(row.gain) : "",
                        grouped(row.trainedParameters), fmt::format("{:.3g}", row.msPerStep)});
    }
    say("From step {} to {}, on {}, best first:", grouped(result.firstStep),
        grouped(result.steps.back()), counted(arguments.seeds, "seed"));
    printTable(rows);
    if (!result.passedOver.empty()) {
        say("A probe left out {}; --shortlist tries more.",
            listNames(compactNames(result.passedOver)));
    }
    say("{}", result.verdict);
    say("Wrote {}.", (order.folder / "summary.csv").string());
    return kSuccess;
}

} // namespace thaw::app
