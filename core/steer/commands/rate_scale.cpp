#include "core/base/braces.h"
#include "core/steer/catalogue.h"

namespace thaw {

namespace {

void setRateScales(Steering& steering, const Outline& outline, const Command& command) {
    Value::Table factors;
    for (const auto& [written, factor] : command.argument().asTable()) {
        for (const std::string& name : expandBraces(written)) {
            factors.emplace_back(name, factor);
        }
    }
    std::ranges::stable_sort(
        factors, {}, [](const auto& entry) { return entry.first == "*" ? 0 : entry.first.size(); });
    for (const auto& [name, factor] : factors) {
        assignTo(steering.rateScales, outline.names.select({name}), readRate(factor));
    }
    for (std::size_t i = 0; i < outline.objectives.size(); ++i) {
        const Outline::Objective& objective = outline.objectives[i];
        for (std::size_t v = 0; !objective.whyNoRateScale.empty() && v < steering.frozen.size();
             ++v) {
            if (steering.objectives[i].listed[v] && steering.rateScales[v] != 1) {
                fail({}, "the rate of \"{}\" cannot be scaled under {}: {}",
                     outline.variables[v].name, objective.optimizer, objective.whyNoRateScale);
            }
        }
    }
}

void leadRateScales(const Steering& from, const Steering& to, const Outline& outline,
                    std::vector<Command>& commands) {
    std::map<double, VariableSet> changed;
    for (std::size_t i = 0; i < to.rateScales.size(); ++i) {
        if (from.rateScales[i] != to.rateScales[i]) {
            changed.try_emplace(to.rateScales[i], to.rateScales.size()).first->second[i] = true;
        }
    }
    Value::Table factors;
    for (const auto& [factor, variables] : changed) {
        for (const std::string& name : outline.names.namesOf(variables)) {
            factors.emplace_back(name, factor);
        }
    }
    if (!factors.empty()) {
        commands.emplace_back("rate_scale", factors);
    }
}

} // namespace

CommandType rateScaleCommand() {
    return {.key = "rate_scale",
            .takes = CommandType::Takes::NumberByName,
            .title = "Set a rate scale",
            .marker = "Rate {}",
            .help = "Sets the rate's factor for the variables selected: `{ name = 0.1 }`. The "
                    "longest name wins",
            .number = "Factor",
            .apply = setRateScales,
            .describe =
                [](const Command& command, Tense tense) {
                    return verb(tense, "Scale", "Scaled") + "the rate of " +
                           numbersInWords(command.argument());
                },
            .lead = leadRateScales};
}

} // namespace thaw
