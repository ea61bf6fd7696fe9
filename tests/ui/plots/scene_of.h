#pragma once

#include "ui/plots/scene_builder.h"

namespace thaw::test {

/// What the plots show of these runs, once all of them has been read.
inline Scene sceneOf(const std::vector<std::filesystem::path>& folders,
                     const PlotSettings& settings = {}) {
    std::vector<RunSeries> runs;
    for (const auto& folder : folders) {
        runs.emplace_back(folder, std::nullopt, settings.nodes).update(std::chrono::hours(1));
    }
    return buildScene(runs, settings, lightTheme());
}

} // namespace thaw::test
