// The commands that set a key of one objective, or of all.

#include "core/steer/catalogue.h"

#include <span>

namespace thaw {

namespace {

CommandType::Option objectiveOption() {
    return {"objective", "", "The one that it is for. Default: all"};
}

std::span<Steering::Objective> objectivesOf(const Command& command, Steering& steering,
                                            const Outline& outline) {
    const std::string& name = command.option("objective").asString();
    const std::span<Steering::Objective> all = steering.objectives;
    return name.empty() ? all : all.subspan(outline.objectiveNamed(name), 1);
}

template <typename Setting>
void leadObjectives(const char* key, Setting Steering::Objective::* setting, const Steering& from,
                    const Steering& to, const Outline& outline, std::vector<Command>& commands) {
    for (std::size_t i = 0; i < outline.objectives.size(); ++i) {
        if (from.objectives[i].*setting != to.objectives[i].*setting) {
            const std::string name =
                outline.objectives.size() > 1 ? outline.objectives[i].name : "";
            commands.emplace_back(key, to.objectives[i].*setting,
                                  Value::Table{{"objective", name}});
        }
    }
}

} // namespace

CommandType learningRateCommand() {
    return {.key = "learning_rate",
            .takes = CommandType::Takes::Number,
            .among = CommandType::Among::Nothing,
            .title = "Set the learning rate",
            .marker = "Rate {}",
            .help = "Sets the learning rate",
            .number = "Rate",
            .options = {objectiveOption()},
            .apply =
                [](Steering& steering, const Outline& outline, const Command& command) {
                    for (auto& objective : objectivesOf(command, steering, outline)) {
                        objective.learningRate = readRate(command.argument());
                        objective.rateCommanded = outline.abilities().steersItself;
                    }
                },
            .describe =
                [](const Command& command, Tense /*tense*/) {
                    const std::string& name = command.option("objective").asString();
                    return fmt::format("Set the learning rate{}{} to {:g}",
                                       name.empty() ? "" : " of ", name,
                                       command.argument().asNumber());
                },
            .lead =
                [](const Steering& from, const Steering& to, const Outline& outline,
                   std::vector<Command>& commands) {
                    leadObjectives("learning_rate", &Steering::Objective::learningRate, from, to,
                                   outline, commands);
                }};
}

CommandType trainsCommand() {
    return {.key = "trains",
            .title = "Set what an objective trains",
            .marker = "Trains {}",
            .help = "Sets what an objective may update",
            .options = {objectiveOption()},
            .apply =
                [](Steering& steering, const Outline& outline, const Command& command) {
                    for (auto& objective : objectivesOf(command, steering, outline)) {
                        objective.trains = command.argument().asNames();
                        objective.listed = outline.names.select(objective.trains);
                    }
                },
            .describe =
                [](const Command& command, Tense tense) {
                    const std::string& name = command.option("objective").asString();
                    return verb(tense, "Let", "Made") + (name.empty() ? "every objective" : name) +
                           " train " + namesInWords(command.argument().asNames());
                },
            .lead =
                [](const Steering& from, const Steering& to, const Outline& outline,
                   std::vector<Command>& commands) {
                    leadObjectives("trains", &Steering::Objective::trains, from, to, outline,
                                   commands);
                }};
}

} // namespace thaw
