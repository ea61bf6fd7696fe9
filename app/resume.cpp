#include "app/console.h"
#include "app/subcommands.h"
#include "app/training.h"
#include "core/engine/train/make_trainer.h"
#include "core/record/run_folder.h"

namespace thaw::app {

int runResume(const Arguments& arguments) {
    const bool lone = kindOfPath(arguments.subject) == PathKind::Checkpoint;
    if (lone == arguments.out.empty()) {
        fail({arguments.subject}, "{}",
             lone ? "a checkpoint goes on as a new run, whose folder --out must give"
                  : "a run is resumed in its own folder; --out is for a checkpoint file");
    }
    catchStopSignals();
    const RunOptions options = runOptions(arguments);
    const auto session =
        lone ? Session::fromCheckpoint(makeTrainer, arguments.subject, arguments.out, options)
             : Session::resume(makeTrainer, arguments.subject, options);
    warn(session->takeWarnings());
    if (arguments.steps) {
        try {
            session->setStepLimit(arguments.steps);
        } catch (const Error&) {
            session->discardIfUntouched();
            throw;
        }
    } else if (session->finished()) {
        say("The run has done its {}; a larger --steps trains on.",
            counted(session->stepsDone(), "step"));
    }
    return trainToTheEnd(*session, lone ? arguments.out : arguments.subject);
}

} // namespace thaw::app
