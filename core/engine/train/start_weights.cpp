#include "core/engine/train/start_weights.h"

#include "core/formats/safetensors.h"

#include <set>

namespace thaw {

namespace {

/// Returns the tensors that belong to no layer.
Names requireNoneLeftOver(const TensorStreams& tensors, const ModelSpec& model, const Names& fresh,
                          const Registry& registry, const Place& place) {
    // A prediction builds only the layers that it needs.
    const Names selectable = registry.names().nodes();
    const std::set<std::string_view> built(selectable.begin(), selectable.end());
    std::set<std::string_view> layers;
    for (const Value& layer : model.layers) {
        layers.insert(layer.at("name").asString());
    }
    Names leftOver;
    Names spare;
    for (const auto& [name, tensor] : tensors) {
        if (registry.byName().contains(name) || selectsAny(fresh, name) ||
            name.ends_with(".num_batches_tracked") || name.starts_with("optimizer/")) {
            continue;
        }
        std::string_view owner = name;
        while (!owner.empty() && !layers.contains(owner)) {
            owner = parentName(owner);
        }
        (!owner.empty() && built.contains(owner) ? leftOver : spare).push_back('"' + name + '"');
    }
    if (!leftOver.empty()) {
        fail(place,
             "has {}, which the model's layer of that name lacks, so these are another model's "
             "weights; give the layer the settings that it was trained with, or to start it anew, "
             "list it under \"fresh\" in [model]",
             listNames(leftOver));
    }
    return spare;
}

} // namespace

Names startWeights(const Experiment& experiment, Registry& registry) {
    const ModelSpec& model = experiment.model;
    if (!model.weights) {
        registry.initialize(experiment.seed, {"*"});
        return {};
    }
    const TensorStreams tensors = openSafetensors(*model.weights).tensors;
    const Names fresh = model.fresh ? model.fresh->asNames() : Names();
    registry.initialize(experiment.seed, fresh);
    const Place place{model.weights->string()};
    loadWeights(tensors, fresh, place, registry);
    const Names spare = requireNoneLeftOver(tensors, model, fresh, registry, place);
    if (spare.empty()) {
        return {};
    }
    return {fmt::format("{}: no layer of the model uses {}.", model.weights->filename().string(),
                        listNames(spare, 20))};
}

void loadWeights(const TensorStreams& tensors, const Names& skipped, const Place& place,
                 Registry& registry) {
    // A tied variable may be stored under any of its names; its owner's wins.
    std::set<const Variable*> fresh;
    std::map<Variable*, const TensorStream*> sources;
    for (const auto& [name, variable] : registry.byName()) {
        if (selectsAny(skipped, name)) {
            fresh.insert(variable);
        }
        const auto found = tensors.find(name);
        if (found != tensors.end() && (name == variable->name || !sources.contains(variable))) {
            sources[variable] = &found->second;
        }
    }
    Names faults;
    for (const auto& [name, variable] : registry.byName()) {
        // A prediction may build a tied layer without its owner.
        if ((name != variable->name && registry.byName().contains(variable->name)) ||
            fresh.contains(variable)) {
            continue;
        }
        const auto source = sources.find(variable);
        if (source == sources.end()) {
            faults.push_back(fmt::format("\"{}\" is missing", name));
        } else if (source->second->shape != variable->shape) {
            faults.push_back(fmt::format("\"{}\" has the shape {} where the model's has {}", name,
                                         shapeText(source->second->shape),
                                         shapeText(variable->shape)));
        } else if (!tensorType(source->second->type).number) {
            faults.push_back(fmt::format(
                "\"{}\" has the type {}, which is not F16, BF16, F32, F64 or an integer", name,
                source->second->type));
        } else {
            source->second->read(0, {variable->edit(), static_cast<std::size_t>(variable->size())});
        }
    }
    if (!faults.empty()) {
        fail(place, "{}; to start a layer anew, list it under \"fresh\" in [model]",
             listNames(faults));
    }
}

} // namespace thaw
