#include "app/console.h"
#include "app/subcommands.h"
#include "app/training.h"
#include "core/base/text.h"
#include "core/engine/train/make_trainer.h"

namespace thaw::app {

int runBranch(const Arguments& arguments) {
    catchStopSignals();
    const auto session = Session::branch(makeTrainer, arguments.subject, arguments.step.value_or(0),
                                         arguments.out, runOptions(arguments));
    session->close();
    warn(session->takeWarnings());
    say("The branch waits at step {0}. \"thaw {1}\" opens it, and \"thaw resume {1}\" trains it.",
        grouped(session->stepsDone()), arguments.out);
    return kSuccess;
}

} // namespace thaw::app
