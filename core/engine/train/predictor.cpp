#include "core/engine/train/predictor.h"

#include "core/base/memory.h"
#include "core/engine/graph/builder.h"
#include "core/engine/layers/catalogue.h"
#include "core/engine/losses/catalogue.h"
#include "core/engine/train/evaluation.h"
#include "core/engine/train/start_weights.h"

namespace thaw {

Tensor predictFrom(const Experiment& experiment, const std::optional<TensorMap>& weights,
                   const ModelInputs& inputs, const std::string& output, const CpuSettings& cpu,
                   const Progress& progress, OutputMeaning& meaning) {
    Cpu machine(cpu);
    Blueprint blueprint{experiment.model,
                        {},
                        {},
                        experiment.training.batchSize,
                        machine.threads(),
                        layerCatalogue(),
                        lossCatalogue(),
                        output};
    for (const auto& [name, shape] : inputs.shapes) {
        if (shape.empty() || elementCount(shape) == 0) {
            fail({.within = fmt::format("field \"{}\"", name)}, "it has no examples");
        }
        blueprint.fields.push_back({name, exampleShape(shape)});
        blueprint.batchSize = std::min(blueprint.batchSize, shape[0]);
    }
    Registry registry(experiment.model.ties);
    const Graph graph = buildGraph(blueprint, registry);
    requireMemory(2 * registry.bytes(), experiment.model.place, "the model");
    registry.allocate();
    if (weights) {
        loadWeights(streamsOf(*weights), {}, experiment.model.place, registry);
    } else {
        startWeights(experiment, registry);
    }
    Arena arena(experiment.model.place);
    const std::string& name = output.empty() ? graph.layers.back().name : output;
    meaning.probabilities =
        holdsProbabilities(graph.nodes[graph.nodeOf(name, {})], meaning.classAxis());
    return std::move(
        Evaluation(graph, machine, arena, experiment.seed).run(inputs, {name}, progress).at(name));
}

} // namespace thaw
