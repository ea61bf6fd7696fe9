#include "core/engine/train/inspection.h"

#include "core/engine/train/model.h"
#include "core/experiment/start_steering.h"

namespace thaw {

Outline inspect(const Experiment& experiment, const DataInfo& fields) {
    const Model model(experiment, fields, 1);
    startSteering(experiment, model.outline);
    checkSchedule(experiment.schedule, model.outline);
    return model.outline;
}

} // namespace thaw
