#include "app/arguments.h"
#include "app/console.h"
#include "core/base/files.h"
#include "core/base/progress.h"

#include <csignal>

int main(int count, char** words) {
    using namespace thaw;
    using namespace thaw::app;

    // Writes then fail in the ordinary way, and the run is left whole.
    std::signal(SIGPIPE, SIG_IGN);
    std::signal(SIGXFSZ, SIG_IGN);
    try {
        const Arguments arguments = parseArguments(count, words);
        if (arguments.quiet) {
            beQuiet();
        }
        const int status = arguments.run == nullptr ? kSuccess : arguments.run(arguments);
        hideProgress();
        return status;
    } catch (const WriteError& error) {
        complain(error.what());
        return error.diskFull() ? kFailure : kBadInput;
    } catch (const Error& error) {
        complain(error.what());
        return kBadInput;
    } catch (const std::filesystem::filesystem_error& error) {
        complain(Error({error.path1().string()}, error.code().message()).what());
        return kBadInput;
    } catch (const Cancelled&) {
        complain("stopped before the work was done");
    } catch (const std::bad_alloc&) {
        complain("out of memory");
    } catch (const std::exception& error) {
        complain(error.what());
    }
    return kFailure;
}
