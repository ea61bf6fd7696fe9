#include "core/steer/catalogue.h"

namespace thaw {

CommandType stopCommand() {
    return {.key = "stop",
            .takes = CommandType::Takes::True,
            .among = CommandType::Among::Nothing,
            .title = "Stop",
            .help = "Ends the run, as its last step would",
            .apply = [](Steering& steering, const Outline& /*outline*/,
                        const Command& /*command*/) { steering.stopped = true; },
            .describe = [](const Command& /*command*/,
                           Tense tense) { return verb(tense, "Stop", "Stopped") + "the run"; }};
}

} // namespace thaw
