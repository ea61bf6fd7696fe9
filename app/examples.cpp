#include "core/experiment/examples.h"

#include "app/console.h"
#include "app/subcommands.h"

namespace thaw::app {

namespace {

void listExamples() {
    for (const Example& example : examples()) {
        say("{}: {}\n    {}", example.id, example.title, example.description);
        if (!example.available()) {
            say("    It needs the package {}.", example.package);
        }
    }
    say("\n\"thaw examples NAME --to FOLDER\" writes one as an experiment file.");
}

} // namespace

int runExamples(const Arguments& arguments) {
    std::vector<Example> chosen;
    for (const std::string& id : arguments.examples) {
        chosen.push_back(findExample(id));
    }
    if (chosen.empty() && arguments.to.empty()) {
        listExamples();
        return kSuccess;
    }
    for (const Example& example : chosen.empty() ? examples() : chosen) {
        if (arguments.to.empty()) {
            printAsFile(example.text);
        } else {
            say("Wrote {}.", writeExample(example, arguments.to).string());
        }
    }
    return kSuccess;
}

} // namespace thaw::app
