#pragma once

#include "core/data/data.h"
#include "core/engine/train/trainer.h"

#include <algorithm>
#include <cmath>

namespace thaw::test {

/// A trainer for an experiment's text, which needs no `format` line.
inline std::unique_ptr<Trainer> trainerFor(const std::string& text,
                                           const CpuSettings& cpu = {.threads = 1}) {
    const Experiment experiment = parseExperiment("format = 1\n" + text, "test.toml");
    return std::make_unique<Trainer>(experiment, Data::load(experiment.data), cpu);
}

inline void restore(Trainer& trainer, const BackendState& state) {
    trainer.restore({state.stepsDone, streamsOf(state.tensors), state.steering});
}

inline void takeSteps(Trainer& trainer, int steps) {
    for (int step = 0; step < steps; ++step) {
        trainer.step();
    }
}

/// A cell of the last step's row; not a number if it is empty.
inline float cell(const Trainer& trainer, std::string_view heading) {
    const auto column = std::ranges::find(trainer.columns(), heading, &Column::heading);
    THAW_ASSERT(column != trainer.columns().end());
    return trainer.row()[column - trainer.columns().begin()];
}

} // namespace thaw::test
