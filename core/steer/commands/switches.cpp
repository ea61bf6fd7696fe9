#include "core/base/braces.h"
#include "core/steer/catalogue.h"

namespace thaw {

namespace {

/// A whole name switches one thing, a loss before an objective. Any other switches all below it.
void setSwitch(Steering& steering, const Outline& outline, const std::string& name, bool on) {
    Names known = namesIn(outline.losses);
    for (std::size_t objective = 0; objective < outline.objectives.size(); ++objective) {
        known.push_back(outline.switchOf(objective));
    }
    const bool whole = std::ranges::count(known, name) > 0;
    const std::size_t losses = outline.losses.size();
    bool found = false;
    for (std::size_t i = 0; i < known.size(); ++i) {
        if (whole ? known[i] == name : selects(name, known[i])) {
            found = true;
            if (i < losses) {
                steering.lossEnabled[i] = on;
            } else {
                steering.objectives[i - losses].enabled = on;
            }
        }
    }
    if (!found) {
        fail({}, "\"{}\" is no loss or objective{}", name, didYouMean(name, known));
    }
}

template <bool kOn>
CommandType switchCommand() {
    static constexpr const char* kKey = kOn ? "enable" : "disable";
    static constexpr const char* kTitle = kOn ? "Switch on" : "Switch off";
    return {.key = kKey,
            .among = CommandType::Among::Switches,
            .title = kTitle,
            .marker = kOn ? "{} on" : "{} off",
            .help = kOn ? "Switches losses or objectives on"
                        : "Switches them off. Such a loss is still plotted, and gives no gradient",
            .apply =
                [](Steering& steering, const Outline& outline, const Command& command) {
                    for (const std::string& name : expandBraces(command.argument().asNames())) {
                        setSwitch(steering, outline, name, kOn);
                    }
                },
            .describe =
                [](const Command& command, Tense tense) {
                    return verb(tense, kTitle, kOn ? "Enabled" : "Disabled") +
                           namesInWords(command.argument().asNames());
                },
            .lead =
                [](const Steering& from, const Steering& to, const Outline& outline,
                   std::vector<Command>& commands) {
                    Names names;
                    for (std::size_t i = 0; i < outline.losses.size(); ++i) {
                        if (to.lossEnabled[i] == kOn && from.lossEnabled[i] != kOn) {
                            names.push_back(outline.losses[i].name);
                        }
                    }
                    for (std::size_t i = 0; i < outline.objectives.size(); ++i) {
                        if (to.objectives[i].enabled == kOn && from.objectives[i].enabled != kOn) {
                            names.push_back(outline.switchOf(i));
                        }
                    }
                    if (!names.empty()) {
                        commands.emplace_back(kKey, names);
                    }
                }};
}

} // namespace

CommandType enableCommand() {
    return switchCommand<true>();
}

CommandType disableCommand() {
    return switchCommand<false>();
}

} // namespace thaw
