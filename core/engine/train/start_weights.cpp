#include "core/engine/train/start_weights.h"

#include "core/formats/safetensors.h"

#include <set>

namespace thaw {

void startWeights(const Experiment& experiment, Registry& registry) {
    registry.initialize(experiment.seed);
    const ModelSpec& model = experiment.model;
    if (model.weights) {
        loadWeights(readSafetensors(*model.weights).tensors,
                    model.fresh ? model.fresh->asNames() : Names(), {model.weights->string()},
                    registry);
    }
}

void loadWeights(const TensorMap& tensors, const Names& skipped, const Place& place,
                 Registry& registry) {
    // A tied variable may be stored under any of its names; its owner's wins.
    std::set<const Variable*> fresh;
    std::map<Variable*, const Tensor*> sources;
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
        if (name != variable->name || fresh.contains(variable)) {
            continue;
        }
        const auto source = sources.find(variable);
        if (source == sources.end()) {
            faults.push_back(fmt::format("\"{}\" is missing", name));
        } else if (source->second->shape != variable->shape) {
            faults.push_back(fmt::format("\"{}\" has the shape {} where the model's has {}", name,
                                         shapeText(source->second->shape),
                                         shapeText(variable->shape)));
        } else {
            variable->assign(source->second->values);
        }
    }
    if (!faults.empty()) {
        fail(place, "{}; to start a layer anew, list it under \"fresh\" in [model]",
             listNames(faults));
    }
}

} // namespace thaw
