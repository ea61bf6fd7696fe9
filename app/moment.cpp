#include "app/moment.h"

#include "app/console.h"
#include "core/record/readers.h"
#include "core/record/run_folder.h"
#include "core/record/safe_output.h"

namespace thaw::app {

RunMoment momentOf(const Arguments& arguments) {
    const std::filesystem::path run = arguments.subject;
    try {
        if (!arguments.step && kindOfPath(run) == PathKind::Run) {
            const std::string word =
                worseAtEnd(findBestStep(run, runExperiment(run)), summarizeRun(run).stepsDone);
            print(word.empty() ? "" : word + ". \"--step best\" takes that step.\n");
        }
    } catch (const Error&) { // NOLINT(bugprone-empty-catch): whatever opens the run tells why.
    }
    return {run, arguments.step};
}

Readers readersOf(const std::filesystem::path& file, const Arguments& arguments,
                  const Experiment& experiment, const std::vector<GivenInput>& inputs) {
    Paths read = pathsReadBy(experiment);
    read.emplace_back(arguments.subject);
    std::ranges::transform(inputs, std::back_inserter(read), &GivenInput::file);
    return readersAllowed(read, file);
}

} // namespace thaw::app
