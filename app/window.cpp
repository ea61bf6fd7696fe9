#include "app/subcommands.h"
#include "ui/window/launch.h"

namespace thaw::app {

int runWindow(const Arguments& arguments) {
    return launch({arguments.subject, arguments.out, arguments.start, arguments.cpu});
}

} // namespace thaw::app
