#include "app/console.h"
#include "app/subcommands.h"
#include "app/training.h"
#include "core/engine/train/trainer.h"

namespace thaw::app {

int runTrain(const Arguments& arguments) {
    catchStopSignals();
    const auto session =
        Session::create(makeTrainer, experimentOf(arguments), arguments.out, runOptions(arguments));
    return trainToTheEnd(*session, arguments.out);
}

} // namespace thaw::app
