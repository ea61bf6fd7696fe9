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

std::vector<OutputMeaning> meaningsOfLosses(const Experiment& experiment, const DataInfo& fields) {
    const Model model(experiment, fields, 1);
    const Graph& graph = model.graph;
    std::vector<OutputMeaning> meanings;
    for (const GraphLoss& loss : graph.losses) {
        OutputMeaning meaning = meaningForLoss(experiment, experiment.losses[meanings.size()]);
        meaning.probabilities =
            meaning.kind != OutputMeaning::Kind::Numbers &&
            holdsProbabilities(graph.nodes[graph.nodeOf(loss.predictions[0], {})],
                               meaning.classAxis());
        meanings.push_back(std::move(meaning));
    }
    return meanings;
}

bool readsProbabilitiesOtherwise(const Experiment& experiment, const DataInfo& fields,
                                 std::int64_t format) {
    try {
        const Model model(experiment, fields, 1);
        const Graph& graph = model.graph;
        for (std::size_t i = 0;
             const OutputMeaning& meaning : meaningsOfLosses(experiment, fields)) {
            const GraphLoss& loss = graph.losses[i++];
            if (meaning.probabilities && format <= 2 &&
                (format == 1 || graph.nodes[graph.nodeOf(loss.predictions[0], {})]
                                    .shares.value_or(Shares())
                                    .computed)) {
                return true;
            }
        }
    } catch (const Error&) { // NOLINT(bugprone-empty-catch): it does not train at all.
    }
    return false;
}

} // namespace thaw
