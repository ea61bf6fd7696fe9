#include "core/formats/toml.h"
#include "core/session/trial.h"

#include <algorithm>

namespace thaw {

std::string commandText(const Command& command) {
    Names parts;
    for (const auto& [key, value] : command.table().asTable()) {
        parts.push_back(fmt::format("{} = {}", key, inlineToml(value)));
    }
    return fmt::format("{}", fmt::join(parts, ", "));
}

Names thawCandidates(const Outline& outline, const Status& status) {
    const Steering& steering = status.steering;
    VariableSet teachable(outline.variables.size());
    for (std::size_t i = 0; i < outline.objectives.size(); ++i) {
        const Steering::Objective& objective = steering.objectives[i];
        for (const int loss : outline.objectives[i].losses) {
            for (const int variable : status.losses[loss].reaches) {
                teachable[variable] =
                    teachable[variable] ||
                    (objective.enabled && steering.lossEnabled[loss] && objective.listed[variable]);
            }
        }
    }
    // The nodes right below `prefix` with a layer that has something to thaw.
    const auto partsBelow = [&](const std::string& prefix) {
        Names parts;
        for (std::size_t i = 0; i < teachable.size(); ++i) {
            const std::string& layer = outline.layers[outline.variables[i].layer].name;
            if (teachable[i] && steering.frozen[i] && layer.starts_with(prefix)) {
                const std::string part = layer.substr(0, layer.find('.', prefix.size()));
                if (std::ranges::count(parts, part) == 0) {
                    parts.push_back(part);
                }
            }
        }
        return parts;
    };
    Names parts = partsBelow("");
    for (Names below; parts.size() == 1 && !(below = partsBelow(parts[0] + '.')).empty();) {
        parts = below;
    }
    for (std::string& part : parts) {
        part = commandText(Command("unfreeze", Names{part}));
    }
    return parts;
}

} // namespace thaw
