#pragma once

#include "core/session/backend.h"

#include <map>

namespace thaw {

class Trainer;

/// How well a model does on all of its validation examples.
struct Assessment {
    struct Miss {
        std::string example; ///< Its file's name, or its row.
        /// For classes: minus the mean log probability of the right ones. For numbers: their mean
        /// distance from the target's, in its own units.
        double size = 0;
        std::string expected; ///< Empty unless an example has one class or number.
        std::string answered;
    };

    struct OfLoss {
        std::string name;
        double loss = 0;
        Names classes; ///< Empty unless it is a classifier's.
        /// How often the first class was taken for the second. Pairs that never occur are left out.
        std::map<std::pair<Index, Index>, Index> confusion;
        std::vector<Miss> worst; ///< The largest first.

        Index count(Index expected, Index answered) const;
        double accuracy() const;
        /// NaN if the class was never answered, or never expected.
        double precision(Index ofClass) const;
        double recall(Index ofClass) const;
    };

    Index examples = 0;
    std::vector<OfLoss> losses;
};

/// The trainer must be able to validate. Never changes its run.
Assessment assess(Trainer& trainer, const Progress& progress = {});

} // namespace thaw
