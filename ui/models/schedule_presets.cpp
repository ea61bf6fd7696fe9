#include "ui/models/schedule_presets.h"

namespace thaw {

std::vector<ScheduleEntry> presetEntries(Preset preset, const std::vector<Names>& stages,
                                         std::int64_t first, std::int64_t every) {
    if (stages.size() < 2) {
        return {};
    }
    if (preset == Preset::Rotation) {
        return {{first, command::Rotate{stages, every}}};
    }
    std::vector<ScheduleEntry> entries;
    std::int64_t step = first;
    if (preset == Preset::ProgressiveFreezing) {
        for (auto stage = stages.begin(); stage + 1 != stages.end(); ++stage) {
            entries.push_back({step += every, command::Freeze{*stage}});
        }
        return entries;
    }
    entries.push_back({step, command::TrainOnly{stages.back()}});
    if (preset == Preset::HeadFirst) {
        Names body;
        for (auto stage = stages.begin(); stage + 1 != stages.end(); ++stage) {
            body.insert(body.end(), stage->begin(), stage->end());
        }
        entries.push_back({step + every, command::Unfreeze{body}});
        return entries;
    }
    for (auto stage = stages.rbegin() + 1; stage != stages.rend(); ++stage) {
        entries.push_back({step += every, command::Unfreeze{*stage}});
    }
    return entries;
}

} // namespace thaw
