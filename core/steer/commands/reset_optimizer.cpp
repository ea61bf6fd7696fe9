#include "core/steer/catalogue.h"

namespace thaw {

CommandType resetOptimizerCommand() {
    return {.key = "reset_optimizer",
            .title = "Reset the optimizer",
            .marker = "Reset {}",
            .help = "Forgets the moments and step counts of the variables selected",
            .apply =
                [](Steering& steering, const Outline& outline, const Command& command) {
                    const VariableSet selected = outline.names.select(command.argument().asNames());
                    for (std::size_t i = 0; i < selected.size(); ++i) {
                        steering.resets[i] += selected[i] ? 1 : 0;
                    }
                },
            .describe =
                [](const Command& command, Tense /*tense*/) {
                    return "Reset the optimizer of " + namesInWords(command.argument().asNames());
                }};
}

} // namespace thaw
