#pragma once

#include "core/base/value.h"

#include <array>
#include <cstdint>
#include <string>

namespace thaw {

/// An objective's optimizer, with PyTorch's defaults filled in.
struct OptimizerSettings {
    std::string type = "adam";
    double learningRate = 0.001;
    double momentum = 0;
    bool nesterov = false;
    std::array<double, 2> betas{0.9, 0.999};
    double alpha = 0.99;
    double eps = 1e-8;
    double weightDecay = 0;
    double clipNorm = 0;          ///< 0: no clipping.
    std::int64_t warmupSteps = 0; ///< 0: no warm-up.
    std::int64_t cosineSteps = 0; ///< 0: no decay.

    /// What warm-up and decay leave of the learning rate, once `stepsDone` steps are done.
    double shareAt(std::int64_t stepsDone) const;
};

/// Reads `[optimizer]` (`shared`) with an objective's `optimizer` table (`own`) laid over it.
/// Either may be empty. A key that the type lacks is an error unless it was inherited.
OptimizerSettings readOptimizerSettings(const Value& shared, const Value& own);

/// What an optimizer's `type` may be.
Names optimizerTypes();

} // namespace thaw
