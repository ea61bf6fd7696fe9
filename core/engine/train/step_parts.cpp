#include "core/engine/train/step_parts.h"

namespace thaw {

StepParts::StepParts(Experiment given, std::shared_ptr<const Data> examples,
                     const CpuSettings& settings)
    : experiment(std::move(given)), data(std::move(examples)), cpu(settings),
      model(experiment, data->info(), cpu.threads()), steering(experiment, model),
      cache(model, data->info(), cpu,
            settings.cacheBytes.value_or(
                experiment.training.cacheBytes.value_or(kDefaultCacheBytes))),
      feed(experiment, *data, cpu, cache), planner(model, steering, cache),
      arena(experiment.model.place), row(model, canValidate(), experiment.training.probes) {
    for (const ObjectiveSpec& objective : experiment.objectives) {
        optimizers.emplace_back(objective.optimizer, model.variableCount());
        m_streams.push_back(Random(experiment.seed).derive("training").derive(objective.name));
    }
    if (data->loaded()) {
        forEachIndexField(model.graph, [&](int field, Index limit, int user) {
            data->requireIndices(field, limit, model.graph.describe(user));
        });
    }
}

void StepParts::requireData() const {
    if (!data->loaded()) {
        fail(experiment.data.place, "this needs the data, which is not loaded");
    }
}

} // namespace thaw
