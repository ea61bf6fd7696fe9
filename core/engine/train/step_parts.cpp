#include "core/engine/train/step_parts.h"

#include "core/engine/losses/loss.h"
#include "core/experiment/start_steering.h"

#include <algorithm>

namespace thaw {

namespace {

void showTargets(const Graph& graph, const Experiment& experiment, const Data& data, Split split) {
    for (std::size_t index = 0; index < graph.losses.size(); ++index) {
        const GraphLoss& loss = graph.losses[index];
        const auto field = std::ranges::find(
            data.info(), loss.targets.empty() ? "" : loss.targets[0], &FieldInfo::name);
        try {
            dynamic_cast<Loss&>(*graph.nodes[loss.node].layer)
                .readTarget(data,
                            field != data.info().end()
                                ? std::optional<std::size_t>(field - data.info().begin())
                                : std::nullopt,
                            split);
        } catch (const Error& error) {
            throw Error(experiment.losses[index].table.place().in(graph.describe(loss.node)),
                        error.cause());
        }
    }
}

/// Whether a node holds the classes of a mask with void pixels, at most moved about.
bool mayBeVoid(const Graph& graph, int node, const DataInfo& fields) {
    const NodeSet sources = graph.ancestors({node});
    bool any = false;
    for (std::size_t i = 0; i < sources.size(); ++i) {
        const bool field = graph.nodes[i].kind == Node::Kind::Field;
        if (sources[i] &&
            (field ? !fields[i].hasVoid : !graph.nodes[i].signature.variables.empty())) {
            return false;
        }
        any = any || (sources[i] && field);
    }
    return any;
}

} // namespace

StepParts::StepParts(Experiment given, std::shared_ptr<const Data> examples,
                     const CpuSettings& settings, const Data* training)
    : experiment(std::move(given)), data(std::move(examples)), cpu(settings),
      model(experiment, data->info(), cpu.threads()),
      steering(startSteering(experiment, model.outline)), routing(model, steering),
      cache(model, data->info(), cpu,
            settings.cacheBytes.value_or(
                experiment.training.cacheBytes.value_or(kDefaultCacheBytes))),
      feed(experiment, *data, cpu, cache), planner(model, routing, cache),
      arena(experiment.model.place),
      row(model.outline, canValidate() ? namesIn(model.outline.losses) : Names(),
          experiment.training.probes) {
    for (const ObjectiveSpec& objective : experiment.objectives) {
        optimizers.emplace_back(objective.optimizer, model.variableCount());
    }
    seedStreams();
    if (experiment.training.bfloat16 && cpu.kernels().multiplyPairs == nullptr) {
        notes.push_back(fmt::format(
            "the kernels \"{}\" have no bfloat16 on this processor, so training is in float32",
            cpu.settings().kernels));
    }
    if (data->loaded()) {
        forEachIndexField(model.graph, [&](int field, Index limit, int user) {
            data->requireIndices(field, limit, model.graph.describe(user));
        });
    }
    for (const GraphLoss& loss : model.graph.losses) {
        const Node& node = model.graph.nodes[loss.node];
        if (loss.targets.size() == 1 && mayBeVoid(model.graph, node.inputs.back(), data->info())) {
            dynamic_cast<Loss&>(*node.layer).skipVoid();
        }
    }
    showTargets(model.graph, experiment, training != nullptr ? *training : *data, Split::Train);
    showTargets(model.graph, experiment, *data, Split::Validation);
}

void StepParts::steer(Steering next) {
    const Steering before = std::exchange(steering, std::move(next));
    if (before.straightThrough != steering.straightThrough) {
        routing.trace();
    }
    if (before.seed != steering.seed) {
        seedStreams();
    }
}

void StepParts::seedStreams() {
    const std::uint64_t seed = steering.seed.value_or(experiment.seed);
    feed.reseed(seed);
    m_streams.clear();
    for (const ObjectiveSpec& objective : experiment.objectives) {
        m_streams.push_back(Random(seed).derive("training").derive(objective.name));
    }
}

void StepParts::requireData() const {
    if (!data->loaded()) {
        fail(experiment.data.place, "this needs the data, which is not loaded");
    }
}

} // namespace thaw
