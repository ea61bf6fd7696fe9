#include "app/console.h"
#include "app/subcommands.h"
#include "core/session/sending.h"

namespace thaw::app {

int runSend(const Arguments& arguments) {
    catchStopSignals();
    say("{}", sendTyped(arguments.subject, arguments.request, stopAsked));
    return kSuccess;
}

} // namespace thaw::app
