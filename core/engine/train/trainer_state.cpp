#include "core/engine/train/trainer_state.h"

namespace thaw {

namespace {

std::string momentName(const std::string& objective, const Variable& variable,
                       const std::string& slot) {
    return fmt::format("optimizer/{}/{}/{}", objective, variable.name, slot);
}

const Floats& storedTensor(const TrainerState& state, const std::string& name, const Shape& shape) {
    const auto found = state.tensors.find(name);
    if (found == state.tensors.end()) {
        fail({}, "the tensor \"{}\" is missing", name);
    }
    if (found->second.shape != shape) {
        fail({}, "the tensor \"{}\" must have the shape {}, found {}", name, shapeText(shape),
             shapeText(found->second.shape));
    }
    return found->second.values;
}

std::vector<Moments> storedMoments(const TrainerState& state, const StepParts& parts,
                                   std::size_t objective) {
    const std::string& name = parts.model.outline.objectives[objective].name;
    const Names& slots = parts.optimizers[objective].slotNames();
    const Registry& registry = parts.model.registry;
    std::vector<Moments> all(parts.model.variableCount());
    for (const auto& [key, count] : state.steering.at("updates").at(name).asTable()) {
        const auto found = registry.byName().find(key);
        if (found == registry.byName().end() || found->second->index >= std::ssize(all) ||
            &registry.variables()[found->second->index] != found->second) {
            fail({}, "there is optimizer state for \"{}\", which is no variable", key);
        }
        const Variable& variable = *found->second;
        Moments& moments = all[variable.index];
        moments.count = count.asInteger(1, Value::kMost / 2);
        for (std::size_t slot = 0; slot < slots.size(); ++slot) {
            moments.slots[slot] =
                storedTensor(state, momentName(name, variable, slots[slot]), variable.shape);
        }
    }
    return all;
}

} // namespace

TrainerState captureState(const StepParts& parts, const Stepper& stepper) {
    const Registry& registry = parts.model.registry;
    TrainerState state{parts.stepsDone, {}, parts.steering.toValue()};
    for (const auto& [name, variable] : registry.byName()) {
        if (name == variable->name) {
            state.tensors[name] = variable->tensor();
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
                state.tensors[momentName(name, variable, optimizer.slotNames()[slot])] = {
                    variable.shape, moments.slots[slot]};
            }
        }
        updates.set(name, std::move(counts));
    }
    state.steering.set("updates", std::move(updates));
    state.steering.set("last_probe", stepper.prober().lastProbe());
    return state;
}

void restoreState(const TrainerState& state, const Place& place, StepParts& parts,
                  Stepper& stepper) {
    std::vector<std::pair<Variable*, const Floats*>> weights;
    std::vector<std::vector<Moments>> moments;
    std::int64_t lastProbe = -1;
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
        parts.steering.restore(state.steering, {});
    } catch (const Error& error) {
        fail(place, "it does not fit its experiment: {}", error.cause());
    }
    for (const auto& [variable, values] : weights) {
        variable->assign(*values);
    }
    for (std::size_t objective = 0; objective < moments.size(); ++objective) {
        parts.optimizers[objective].moments() = std::move(moments[objective]);
    }
    parts.stepsDone = state.stepsDone;
    parts.row.clear();
    stepper.restart(lastProbe);
}

} // namespace thaw
