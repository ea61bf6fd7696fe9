#include "core/engine/train/inspection.h"

#include "core/engine/train/model.h"
#include "core/experiment/start_steering.h"
#include "core/record/metrics_row.h"
#include "core/session/metric_checks.h"

namespace thaw {

Outline inspect(const Experiment& experiment, const DataInfo& fields) {
    const Model model(experiment, fields, 1);
    startSteering(experiment, model.outline);
    checkSchedule(experiment.schedule, model.outline);
    const bool validated = !fields.empty() && fields.front().validationCount > 0;
    const MetricsRow row(model.outline, validated ? namesIn(model.outline.losses) : Names(),
                         experiment.training.probes);
    checkMetrics(experiment.schedule, row.columns(), experiment, Named::All);
    return model.outline;
}

} // namespace thaw
