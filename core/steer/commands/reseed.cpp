#include "core/steer/catalogue.h"

namespace thaw {

CommandType reseedCommand() {
    return {
        .key = "reseed",
        .takes = CommandType::Takes::Integer,
        .among = CommandType::Among::Nothing,
        .title = "Change the seed",
        .marker = "Seed {}",
        .help =
            "Sets the seed of shuffling and all other chance in training, but never of the split",
        .number = "Seed",
        .needsEngine = true,
        .apply = [](Steering& steering, const Outline& /*outline*/,
                    const Command& command) { steering.seed = command.argument().asInteger(); },
        .describe =
            [](const Command& command, Tense tense) {
                return fmt::format("{}the seed to {}", verb(tense, "Change", "Changed"),
                                   command.argument().asInteger());
            }};
}

} // namespace thaw
