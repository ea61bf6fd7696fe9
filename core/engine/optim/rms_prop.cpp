#include "core/engine/optim/update_rule.h"

namespace thaw {

namespace {

Names rmsPropSlots(const OptimizerSettings& settings) {
    return settings.momentum > 0 ? Names{"square_avg", "momentum_buffer"} : Names{"square_avg"};
}

void prepareRmsProp(const OptimizerSettings& settings, double rate, std::int64_t /*count*/,
                    Update& update) {
    update.rate = static_cast<float>(rate);
    update.decay = static_cast<float>(settings.weightDecay);
    update.firstShare = static_cast<float>(1 - settings.alpha);
    update.momentum = static_cast<float>(settings.momentum);
    update.eps = static_cast<float>(settings.eps);
}

} // namespace

const UpdateRule& rmsPropRule() {
    static const UpdateRule kRule{"rmsprop", rmsPropSlots, prepareRmsProp, &Kernels::rmsProp};
    return kRule;
}

} // namespace thaw
