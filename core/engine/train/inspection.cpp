#include "core/engine/train/inspection.h"

#include "core/engine/train/steering.h"

namespace thaw {

Outline inspect(const Experiment& experiment, const DataInfo& fields) {
    Model model(experiment, fields, 1);
    const Steering steering(experiment, model);
    return model.outline;
}

} // namespace thaw
