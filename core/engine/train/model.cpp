#include "core/engine/train/model.h"

#include "core/engine/graph/builder.h"
#include "core/engine/layers/catalogue.h"
#include "core/engine/losses/catalogue.h"
#include "core/session/backend.h"

#include <algorithm>

namespace thaw {

namespace {

Graph graphOf(const Experiment& experiment, const DataInfo& fields, int threads,
              Registry& registry) {
    if (!abilitiesOf(experiment).wired) {
        fail(experiment.place,
             "this is the record of a script ({}), whose model Thaw does not have",
             experiment.framework);
    }
    if (fields.empty()) {
        fail(experiment.place, "there is no data to train on: add fields under [data.train]");
    }
    if (experiment.losses.empty()) {
        fail(experiment.place, "there is nothing to train for: add a [[loss]]");
    }
    Blueprint blueprint{
        experiment.model, {}, {}, experiment.training.batchSize, threads, layerCatalogue(),
        lossCatalogue()};
    for (const LossSpec& loss : experiment.losses) {
        blueprint.losses.push_back(&loss.table);
    }
    for (const FieldInfo& field : fields) {
        blueprint.fields.push_back({field.name, field.shape});
        blueprint.batchSize = std::clamp<Index>(field.trainCount, 1, blueprint.batchSize);
    }
    return buildGraph(blueprint, registry);
}

void describeLayers(Model& model) {
    Outline& outline = model.outline;
    for (const Variable& variable : model.registry.variables()) {
        outline.variables.push_back({variable.name, variable.shape});
    }
    for (const GraphLayer& layer : model.graph.layers) {
        Outline::Layer described{.name = layer.name,
                                 .type = layer.type,
                                 .summary = layer.summary,
                                 .inputs = layer.inputs,
                                 .shape = model.graph.nodes[layer.output].signature.output.shape,
                                 .calls = layer.calls,
                                 .line = layer.place.line};
        if (layer.core >= 0) {
            const Signature& signature = model.graph.nodes[layer.core].signature;
            described.switchable = signature.passage == Passage::Switchable;
            for (std::size_t i = 0; i < signature.variableNames.size(); ++i) {
                const Variable& variable = *signature.variables[i];
                described.bindings.push_back({signature.variableNames[i], variable.index});
            }
        }
        outline.layers.push_back(std::move(described));
    }
}

void describeLosses(Model& model, const Experiment& experiment) {
    Outline& outline = model.outline;
    for (const GraphLoss& loss : model.graph.losses) {
        const LossSpec& spec = experiment.losses[outline.losses.size()];
        const Value* over = spec.table.find("over");
        outline.losses.push_back({spec.name, spec.table.at("type").asString(), loss.predictions,
                                  loss.targets, over != nullptr ? over->asNames() : Names()});
    }
    for (const ObjectiveSpec& spec : experiment.objectives) {
        Outline::Objective objective{spec.name, {}, spec.optimizer.type};
        for (const std::string& name : spec.losses) {
            const auto found = std::ranges::find(outline.losses, name, &Outline::Loss::name);
            THAW_ASSERT(found != outline.losses.end());
            objective.losses.push_back(static_cast<int>(found - outline.losses.begin()));
        }
        outline.objectives.push_back(std::move(objective));
    }
}

} // namespace

Model::Model(const Experiment& experiment, const DataInfo& fields, int threads)
    : registry(experiment.model.ties), graph(graphOf(experiment, fields, threads, registry)) {
    describeLayers(*this);
    outline.index();
    describeLosses(*this, experiment);
    outline.batchSize = graph.batchSize;
    const auto leading = std::ranges::find(fields, false, &FieldInfo::independent);
    outline.examples = (leading != fields.end() ? *leading : fields.front()).trainCount;
    if (const auto& fresh = experiment.model.fresh) {
        registry.select(fresh->asNames(), fresh->place());
    }
}

std::vector<int> Model::lossNodes(const std::vector<int>& losses) const {
    std::vector<int> nodes(losses.size());
    std::ranges::transform(losses, nodes.begin(),
                           [&](int loss) { return graph.losses[loss].node; });
    return nodes;
}

std::vector<int> Model::allLossNodes() const {
    std::vector<int> nodes(graph.losses.size());
    std::ranges::transform(graph.losses, nodes.begin(), &GraphLoss::node);
    return nodes;
}

} // namespace thaw
