#include "core/engine/optim/update_rule.h"

namespace thaw {

namespace {

Names sgdSlots(const OptimizerSettings& settings) {
    return settings.momentum > 0 ? Names{"momentum_buffer"} : Names{};
}

void prepareSgd(const OptimizerSettings& settings, double rate, std::int64_t /*count*/,
                Update& update) {
    update.rate = static_cast<float>(rate);
    update.decay = static_cast<float>(settings.weightDecay);
    update.momentum = static_cast<float>(settings.momentum);
    update.nesterov = settings.nesterov;
}

} // namespace

const UpdateRule& sgdRule() {
    static const UpdateRule kRule{"sgd", sgdSlots, prepareSgd, &Kernels::sgd, false};
    return kRule;
}

} // namespace thaw
