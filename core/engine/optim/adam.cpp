#include "core/engine/optim/update_rule.h"

#include <cmath>

namespace thaw {

namespace {

Names adamSlots(const OptimizerSettings& /*settings*/) {
    return {"exp_avg", "exp_avg_sq"};
}

/// 1 - beta^count. The power is skipped once it is lost in the rounding, as it costs as much as
/// the whole update of a small variable.
double biasCorrection(double beta, std::int64_t count) {
    const auto steps = static_cast<double>(count);
    return steps * (1 - beta) > 40 ? 1 : 1 - std::pow(beta, steps);
}

void prepareAdam(const OptimizerSettings& settings, double rate, std::int64_t count,
                 Update& update) {
    update.rate = static_cast<float>(rate / biasCorrection(settings.betas[0], count));
    update.decay = static_cast<float>(settings.weightDecay);
    update.firstShare = static_cast<float>(1 - settings.betas[0]);
    update.secondShare = static_cast<float>(1 - settings.betas[1]);
    update.rootScale = static_cast<float>(1 / std::sqrt(biasCorrection(settings.betas[1], count)));
    update.eps = static_cast<float>(settings.eps);
}

void prepareAdamW(const OptimizerSettings& settings, double rate, std::int64_t count,
                  Update& update) {
    prepareAdam(settings, rate, count, update);
    update.decay = 0;
    update.shrink = static_cast<float>(1 - rate * settings.weightDecay);
}

} // namespace

const UpdateRule& adamRule() {
    static const UpdateRule kRule{"adam", adamSlots, prepareAdam, &Kernels::adam};
    return kRule;
}

const UpdateRule& adamWRule() {
    static const UpdateRule kRule{"adamw", adamSlots, prepareAdamW, &Kernels::adam};
    return kRule;
}

} // namespace thaw
