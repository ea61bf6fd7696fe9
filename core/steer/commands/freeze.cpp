#include "core/steer/catalogue.h"

namespace thaw {

namespace {

void freezeSelected(Steering& steering, const Outline& outline, const Command& command) {
    const VariableSet selected = outline.names.select(command.argument().asNames());
    assignTo(steering.frozen, selected, true);
    steering.claim(selected);
}

/// What cannot train is passed over, unless a name selects nothing else.
VariableSet thawable(const Outline& outline, const Command& command) {
    VariableSet all(outline.variables.size());
    for (const std::string& name : command.argument().asNames()) {
        VariableSet selected = outline.names.select({name});
        const Outline::Variable* refused = nullptr;
        for (std::size_t i = 0; i < selected.size(); ++i) {
            if (selected[i] && !outline.variables[i].whyUntrainable.empty()) {
                selected[i] = false;
                refused = refused == nullptr ? &outline.variables[i] : refused;
            }
        }
        if (refused != nullptr && !anyIn(selected)) {
            fail({}, R"("{}" cannot be thawed: "{}" {})", name, refused->name,
                 refused->whyUntrainable);
        }
        unite(all, selected);
    }
    return all;
}

void thawSelected(Steering& steering, const Outline& outline, const Command& command) {
    const VariableSet selected = thawable(outline, command);
    assignTo(steering.frozen, selected, false);
    steering.claim(selected);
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
            .apply = freezeSelected,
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
            .apply = thawSelected,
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
                    steering.frozen = thawable(outline, command);
                    steering.frozen.flip();
                    steering.claim(VariableSet(steering.frozen.size(), true));
                },
            .describe =
                [](const Command& command, Tense tense) {
                    return verb(tense, "Train only", "Trained only") +
                           namesInWords(command.argument().asNames());
                }};
}

} // namespace thaw
