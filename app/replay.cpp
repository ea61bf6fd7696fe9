#include "app/console.h"
#include "app/subcommands.h"
#include "app/training.h"
#include "core/base/text.h"
#include "core/engine/train/make_trainer.h"

namespace thaw::app {

int runReplay(const Arguments& arguments) {
    catchStopSignals();
    const auto session =
        Session::replay(makeTrainer, arguments.subject, arguments.out, runOptions(arguments));
    session->close();
    warn(session->takeWarnings());
    printLastValues(session->folder());
    say("Replayed up to step {}. The new run is in {}.", grouped(session->stepsDone()),
        arguments.out);
    return kSuccess;
}

} // namespace thaw::app
