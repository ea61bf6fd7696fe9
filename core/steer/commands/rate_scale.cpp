#include "core/steer/catalogue.h"

namespace thaw {

namespace {

void setRateScales(Steering& steering, const Outline& outline, const Command& command) {
    Value::Table factors = command.argument().asTable();
    std::ranges::stable_sort(
        factors, {}, [](const auto& entry) { return entry.first == "*" ? 0 : entry.first.size(); });
    for (const auto& [name, factor] : factors) {
        assignTo(steering.rateScales, outline.names.select({name}), readRate(factor));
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
