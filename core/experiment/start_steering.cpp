#include "core/experiment/start_steering.h"

namespace thaw {

namespace {

/// Leaves `listed` to the caller, and passes over what the outline lacks.
void takeKeys(Steering& steering, const Experiment& experiment, const Outline& outline) {
    for (std::size_t i = 0; i < outline.losses.size(); ++i) {
        const auto loss =
            std::ranges::find(experiment.losses, outline.losses[i].name, &LossSpec::name);
        if (loss != experiment.losses.end()) {
            steering.lossEnabled[i] = loss->enabled;
            steering.lossWeights[i] = loss->weight;
        }
    }
    for (std::size_t i = 0; i < outline.objectives.size(); ++i) {
        const auto spec = std::ranges::find(experiment.objectives, outline.objectives[i].name,
                                            &ObjectiveSpec::name);
        if (spec != experiment.objectives.end()) {
            steering.objectives[i] = {
                spec->enabled, spec->trains, {}, spec->optimizer.learningRate};
        }
    }
    for (const Value& layer : experiment.model.layers) {
        if (const Value* gradient = layer.find("gradient")) {
            const auto found = std::ranges::find(outline.layers, layer.at("name").asString(),
                                                 &Outline::Layer::name);
            if (found != outline.layers.end() && found->switchable) {
                steering.straightThrough[found - outline.layers.begin()] =
                    gradient->asString() != "none";
            }
        }
    }
}

} // namespace

Steering startSteering(const Experiment& experiment, const Outline& outline) {
    Steering steering(outline);
    takeKeys(steering, experiment, outline);
    for (const ObjectiveSpec& spec : experiment.objectives) {
        steering.objectives[outline.objectiveNamed(spec.name)].listed =
            outline.names.select(spec.trains, spec.place);
    }
    return steering;
}

Steering withChangedKeys(Steering steering, const Experiment& before, const Experiment& now,
                         const Outline& outline) {
    const Steering wanted = startSteering(now, outline);
    Steering was(outline);
    takeKeys(was, before, outline);
    for (const Command& command : commandsBetween(was, wanted, outline)) {
        steering = apply(std::move(steering), outline, command);
    }
    if (before.seed != now.seed) {
        steering.seed.reset();
    }
    return steering;
}

void checkSchedule(std::span<const ScheduleEntry> entries, const Outline& outline) {
    Steering steering(outline);
    for (const ScheduleEntry& entry : entries) {
        steering = apply(std::move(steering), outline, entry.command, entry.place);
    }
}

} // namespace thaw
