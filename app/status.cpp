#include "app/console.h"
#include "app/subcommands.h"
#include "core/engine/train/inspection.h"
#include "core/session/run_status.h"

namespace thaw::app {

int runStatus(const Arguments& arguments) {
    const RunStatus status = readRunStatus(arguments.subject, inspect);
    arguments.json ? printAsFile(statusJson(status) + '\n') : print(statusText(status));
    return kSuccess;
}

} // namespace thaw::app
