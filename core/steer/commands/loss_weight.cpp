#include "core/base/braces.h"
#include "core/steer/catalogue.h"

namespace thaw {

CommandType lossWeightCommand() {
    return {.key = "loss_weight",
            .takes = CommandType::Takes::NumberByName,
            .among = CommandType::Among::Losses,
            .title = "Set a loss's weight",
            .marker = "Weight {}",
            .help = "Sets the weights of losses: `{ name = 0.5 }`",
            .number = "Weight",
            .apply =
                [](Steering& steering, const Outline& outline, const Command& command) {
                    for (const auto& [written, weight] : command.argument().asTable()) {
                        for (const std::string& name : expandBraces(written)) {
                            steering.lossWeights[outline.lossNamed(name)] = readWeight(weight);
                        }
                    }
                },
            .describe =
                [](const Command& command, Tense tense) {
                    return verb(tense, "Weight", "Weighted") + numbersInWords(command.argument());
                },
            .lead =
                [](const Steering& from, const Steering& to, const Outline& outline,
                   std::vector<Command>& commands) {
                    for (std::size_t i = 0; i < outline.losses.size(); ++i) {
                        if (from.lossWeights[i] != to.lossWeights[i]) {
                            commands.emplace_back(
                                "loss_weight",
                                Value::Table{{outline.losses[i].name, to.lossWeights[i]}});
                        }
                    }
                }};
}

} // namespace thaw
