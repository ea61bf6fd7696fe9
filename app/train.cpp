#include "app/console.h"
#include "app/data_text.h"
#include "app/subcommands.h"
#include "app/training.h"
#include "core/engine/train/make_trainer.h"

namespace thaw::app {

int runTrain(const Arguments& arguments) {
    catchStopSignals();
    const auto session =
        Session::create(makeTrainer, experimentOf(arguments), arguments.out, runOptions(arguments));
    const std::shared_ptr<const Data> data = session->backend().data();
    say("Data");
    printAccount(data->info());
    const Names warnings = session->takeWarnings();
    warn(arguments.quiet ? warnings : withoutAccounted(warnings, *data));
    return trainToTheEnd(*session, arguments.out);
}

} // namespace thaw::app
