#include "ui/models/schedule_presets.h"

#include "core/base/braces.h"
#include "core/steer/rotation.h"

#include <array>

namespace thaw {

namespace {

void addThawingRules(std::vector<ScheduleEntry>& entries, const std::vector<Names>& stages,
                     Condition plateau, bool restores) {
    const auto atPlateau = [&](const Command& command) {
        if (restores) {
            entries.push_back(ScheduleEntry::rule(plateau, Command("restore", "best")));
        }
        entries.push_back(ScheduleEntry::rule(restores ? Condition() : plateau, command));
    };
    // Each stage has 0.4 of the rate of the one above, down to a hundredth of the head's.
    constexpr std::array kFactors{0.4, 0.16, 0.064, 0.026, 0.01};
    for (std::size_t depth = 0; depth + 1 < stages.size(); ++depth) {
        const Names& stage = stages[stages.size() - 2 - depth];
        Value factors;
        for (const std::string& name : stage) {
            factors.set(name, kFactors[std::min(depth, kFactors.size() - 1)]);
        }
        atPlateau(Command("unfreeze", stage));
        entries.push_back(ScheduleEntry::rule({}, Command("rate_scale", factors)));
        plateau.after = 0;
    }
    atPlateau(Command("stop", true));
}

} // namespace

std::vector<ScheduleEntry> presetEntries(Preset preset, const std::vector<Names>& stages,
                                         std::int64_t first, std::int64_t every,
                                         Condition plateau) {
    if (stages.size() < 2) {
        return {};
    }
    if (preset == Preset::Rotation) {
        return {{first, Turns{stages, every}.command()}};
    }
    std::vector<ScheduleEntry> entries;
    std::int64_t step = first;
    if (preset == Preset::ProgressiveFreezing) {
        for (auto stage = stages.begin(); stage + 1 != stages.end(); ++stage) {
            entries.push_back({step += every, Command("freeze", *stage)});
        }
        return entries;
    }
    entries.push_back({step, Command("train_only", stages.back())});
    if (waitsForPlateaus(preset)) {
        plateau.after = first;
        addThawingRules(entries, stages, plateau, preset == Preset::RestoreOnPlateaus);
        return entries;
    }
    if (preset == Preset::HeadFirst) {
        Names body;
        for (auto stage = stages.begin(); stage + 1 != stages.end(); ++stage) {
            body.insert(body.end(), stage->begin(), stage->end());
        }
        entries.push_back({step + every, Command("unfreeze", compactNames(body))});
        return entries;
    }
    for (auto stage = stages.rbegin() + 1; stage != stages.rend(); ++stage) {
        entries.push_back({step += every, Command("unfreeze", *stage)});
    }
    return entries;
}

} // namespace thaw
