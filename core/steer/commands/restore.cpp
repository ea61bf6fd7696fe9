#include "core/base/text.h"
#include "core/steer/catalogue.h"

namespace thaw {

CommandType restoreCommand() {
    return {.key = "restore",
            .takes = CommandType::Takes::Moment,
            .among = CommandType::Among::Nothing,
            .title = "Restore",
            .help = R"(Takes back the weights, statistics and optimizer state of `"best"`, or of )"
                    "a checkpoint's step. The steps, the data and the steering go on. Only in a "
                    "script",
            .number = "Step",
            .needsScript = true,
            .apply = [](Steering& steering, const Outline& /*outline*/,
                        const Command& command) { steering.restore = command.argument(); },
            .describe =
                [](const Command& command, Tense tense) {
                    const Value& moment = command.argument();
                    return verb(tense, "Restore", "Restored") +
                           (moment.isInteger() ? "step " + grouped(moment.asInteger())
                                               : "the best");
                }};
}

} // namespace thaw
