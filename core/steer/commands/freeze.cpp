#include "core/steer/catalogue.h"

namespace thaw {

namespace {

template <bool kFrozen>
void setFrozen(Steering& steering, const Outline& outline, const Command& command) {
    assignTo(steering.frozen, outline.names.select(command.argument().asNames()), kFrozen);
}

template <bool kFrozen>
void leadFrozen(const Steering& from, const Steering& to, const Outline& outline,
                std::vector<Command>& commands) {
    VariableSet changed(to.frozen.size());
    for (std::size_t i = 0; i < changed.size(); ++i) {
        changed[i] = to.frozen[i] == kFrozen && from.frozen[i] != kFrozen;
    }
    if (anyIn(changed)) {
        commands.emplace_back(kFrozen ? "freeze" : "unfreeze", outline.names.namesOf(changed));
    }
}

} // namespace

CommandType freezeCommand() {
    return {.key = "freeze",
            .title = "Freeze",
            .marker = "Froze {}",
            .help = "Sets the frozen flag of each variable selected",
            .apply = setFrozen<true>,
            .describe =
                [](const Command& command, Tense tense) {
                    return verb(tense, "Freeze", "Froze") +
                           namesInWords(command.argument().asNames());
                },
            .lead = leadFrozen<true>};
}

CommandType unfreezeCommand() {
    return {.key = "unfreeze",
            .title = "Unfreeze",
            .marker = "Thawed {}",
            .help = "Clears the frozen flag of each variable selected",
            .apply = setFrozen<false>,
            .describe =
                [](const Command& command, Tense tense) {
                    return verb(tense, "Unfreeze", "Thawed") +
                           namesInWords(command.argument().asNames());
                },
            .lead = leadFrozen<false>};
}

CommandType trainOnlyCommand() {
    return {.key = "train_only",
            .title = "Train only",
            .marker = "Only {}",
            .help = "Unfreezes these, and freezes all else",
            .apply =
                [](Steering& steering, const Outline& outline, const Command& command) {
                    steering.frozen = outline.names.select(command.argument().asNames());
                    steering.frozen.flip();
                },
            .describe =
                [](const Command& command, Tense tense) {
                    return verb(tense, "Train only", "Trained only") +
                           namesInWords(command.argument().asNames());
                }};
}

} // namespace thaw
