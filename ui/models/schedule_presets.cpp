#include "ui/models/schedule_presets.h"

#include "core/steer/rotation.h"

namespace thaw {

std::vector<ScheduleEntry> presetEntries(Preset preset, const std::vector<Names>& stages,
                                         std::int64_t first, std::int64_t every) {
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
    if (preset == Preset::HeadFirst) {
        Names body;
        for (auto stage = stages.begin(); stage + 1 != stages.end(); ++stage) {
            body.insert(body.end(), stage->begin(), stage->end());
        }
        entries.push_back({step + every, Command("unfreeze", body)});
        return entries;
    }
    for (auto stage = stages.rbegin() + 1; stage != stages.rend(); ++stage) {
        entries.push_back({step += every, Command("unfreeze", *stage)});
    }
    return entries;
}

} // namespace thaw
