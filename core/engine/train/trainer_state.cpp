// What a Trainer puts into a checkpoint, and takes from one.

#include "core/base/memory.h"
#include "core/engine/train/trainer.h"

namespace thaw {

namespace {

std::string momentName(const std::string& objective, const Variable& variable,
                       const std::string& slot) {
    return fmt::format("optimizer/{}/{}/{}", objective, variable.name, slot);
}

const TensorStream& storedTensor(const StreamedState& state, const std::string& name,
                                 const Shape& shape) {
    const auto found = state.tensors.find(name);
    if (found == state.tensors.end()) {
        fail({}, "the tensor \"{}\" is missing", name);
    }
    if (found->second.shape != shape) {
        fail({}, "the tensor \"{}\" must have the shape {}, found {}", name, shapeText(shape),
             shapeText(found->second.shape));
    }
    return found->second;
}

struct StoredMoments {
    std::int64_t count = 0;
    std::vector<const TensorStream*> slots;
};

std::vector<StoredMoments> storedMoments(const StreamedState& state, const StepParts& parts,
                                         std::size_t objective) {
    const std::string& name = parts.model.outline.objectives[objective].name;
    const Names& slots = parts.optimizers[objective].slotNames();
    const Registry& registry = parts.model.registry;
    std::vector<StoredMoments> all(parts.model.variableCount());
    for (const auto& [key, count] : state.steering.at("updates").at(name).asTable()) {
        const auto found = registry.byName().find(key);
        if (found == registry.byName().end() || found->second->index >= std::ssize(all) ||
            &registry.variables()[found->second->index] != found->second) {
            fail({}, "there is optimizer state for \"{}\", which is no variable", key);
        }
        const Variable& variable = *found->second;
        StoredMoments& moments = all[variable.index];
        moments.count = count.asInteger(1, Value::kMost / 2);
        for (const std::string& slot : slots) {
            moments.slots.push_back(
                &storedTensor(state, momentName(name, variable, slot), variable.shape));
        }
    }
    return all;
}

/// How many more bytes the stored moments take than those that the optimizers have.
double growthTo(const std::vector<std::vector<StoredMoments>>& stored, const StepParts& parts) {
    double floats = 0;
    for (std::size_t objective = 0; objective < stored.size(); ++objective) {
        for (const Variable& variable : parts.model.registry.variables()) {
            const auto& held = parts.optimizers[objective].moments()[variable.index].values;
            floats += static_cast<double>(std::ssize(stored[objective][variable.index].slots) *
                                              variable.size() -
                                          std::ssize(held[0]) - std::ssize(held[1]));
        }
    }
    return floats * sizeof(float);
}

Moments loadMoments(const StoredMoments& stored) {
    Moments moments{stored.count};
    for (std::size_t slot = 0; slot < stored.slots.size(); ++slot) {
        moments.values[slot].resize(
            static_cast<std::size_t>(elementCount(stored.slots[slot]->shape)));
        stored.slots[slot]->read(0, moments.values[slot]);
    }
    return moments;
}

} // namespace

StreamedState Trainer::streamedState() const {
    const StepParts& parts = *m_parts;
    const Registry& registry = parts.model.registry;
    StreamedState state{parts.stepsDone, {}, toValue(parts.steering, parts.model.outline)};
    for (const auto& [name, variable] : registry.byName()) {
        if (name == variable->name) {
            state.tensors[name] = streamOf(variable->shape, variable->data());
        }
    }
    Value updates;
    for (std::size_t objective = 0; objective < parts.optimizers.size(); ++objective) {
        const std::string& name = parts.model.outline.objectives[objective].name;
        const Optimizer& optimizer = parts.optimizers[objective];
        Value::Table counts;
        for (const Variable& variable : registry.variables()) {
            const Moments& moments = optimizer.moments()[variable.index];
            if (moments.count == 0) {
                continue;
            }
            counts.emplace_back(variable.name, moments.count);
            for (std::size_t slot = 0; slot < optimizer.slotNames().size(); ++slot) {
                state.tensors[momentName(name, variable, optimizer.slotNames()[slot])] =
                    streamOf(variable.shape, moments.values[slot].data());
            }
        }
        updates.set(name, std::move(counts));
    }
    state.steering.set("updates", std::move(updates));
    state.steering.set("last_probe", m_stepper->prober().lastProbe());
    return state;
}

/// Checks all of the state before it changes anything, and never holds two sets of moments.
void Trainer::restore(const StreamedState& state, const Place& place) {
    StepParts& parts = *m_parts;
    std::vector<std::pair<Variable*, const TensorStream*>> weights;
    std::vector<std::vector<StoredMoments>> moments;
    std::int64_t lastProbe = -1;
    const Steering before = parts.steering;
    try {
        const std::int64_t steps = Value(state.stepsDone).asInteger(0, Value::kMost / 2);
        for (const auto& [name, variable] : parts.model.registry.byName()) {
            if (name == variable->name) {
                weights.emplace_back(variable, &storedTensor(state, name, variable->shape));
            }
        }
        for (std::size_t objective = 0; objective < parts.optimizers.size(); ++objective) {
            moments.push_back(storedMoments(state, parts, objective));
        }
        lastProbe = state.steering.at("last_probe").asInteger(-1, steps);
        parts.steer(steeringFrom(state.steering, parts.model.outline));
    } catch (const Error& error) {
        fail(place, "it does not fit its experiment: {}", error.cause());
    }
    try {
        requireMemory(growthTo(moments, parts), place, "its optimizer state");
    } catch (const Error&) {
        parts.steer(before);
        throw;
    }
    for (const auto& [variable, values] : weights) {
        values->read(0, {variable->edit(), static_cast<std::size_t>(variable->size())});
    }
    for (Optimizer& optimizer : parts.optimizers) {
        std::ranges::generate(optimizer.moments(), [] { return Moments(); });
    }
    for (std::size_t objective = 0; objective < moments.size(); ++objective) {
        std::ranges::transform(moments[objective], parts.optimizers[objective].moments().begin(),
                               loadMoments);
    }
    parts.stepsDone = state.stepsDone;
    parts.row.clear();
    m_stepper->restart(lastProbe);
    m_meter.forget();
}

} // namespace thaw
