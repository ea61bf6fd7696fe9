#include "core/train/inspection.h"

#include "core/train/steering.h"

namespace thaw {

Outline inspect(const Experiment& experiment, const DataInfo& fields) {
    Model model(experiment, fields, 1);
    const Steering steering(experiment, model);
    return model.outline;
}

} // namespace thaw
