#pragma once

#include "core/steer/schedule_entry.h"

#include <vector>

namespace thaw {

enum class Preset {
    Rotation,
    HeadFirst,
    GradualUnfreezing,
    ProgressiveFreezing,
    ThawOnPlateaus,
    RestoreOnPlateaus
};

inline bool waitsForPlateaus(Preset preset) {
    return preset >= Preset::ThawOnPlateaus;
}

/// The ordinary entries that a preset stands for. `stages` run from the input to the head, the
/// plan begins at step `first`, and a turn or stage lasts `every` steps, or up to a `plateau`. It
/// takes two stages.
std::vector<ScheduleEntry> presetEntries(Preset preset, const std::vector<Names>& stages,
                                         std::int64_t first, std::int64_t every,
                                         Condition plateau = {});

} // namespace thaw
