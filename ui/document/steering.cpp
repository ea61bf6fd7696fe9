#include "ui/document/steering.h"

#include <algorithm>
#include <map>
#include <set>

namespace thaw {
namespace {

/// Writes what each command sets into a status.
struct Anticipation {
    Status& status;
    const Outline& outline;

    void setFrozen(const Names& names, bool frozen) const {
        const std::vector<bool> selected = selectedVariables(outline, names);
        for (std::size_t index = 0; index < selected.size(); ++index) {
            Status::Variable& variable = status.variables[index];
            if (selected[index] && variable.frozen != frozen) {
                variable.frozen = frozen;
                variable.role = frozen ? Role::Frozen : Role::Training;
            }
        }
    }

    /// Calls `change` on the status of each loss, objective or layer whose name is `name`.
    template <typename Described, typename Known, typename Change>
    static void change(const Described& described, Known& known, const std::string& name,
                       Change change) {
        for (std::size_t index = 0; index < described.size(); ++index) {
            if (name.empty() || described[index].name == name) {
                change(known[index]);
            }
        }
    }

    void setEnabled(const Names& names, bool enabled) const {
        const auto set = [enabled](auto& item) { item.enabled = enabled; };
        for (const std::string& name : names) {
            change(outline.losses, status.losses, name, set);
            change(outline.objectives, status.objectives, name, set);
        }
    }

    void operator()(const command::Freeze& order) const { setFrozen(order.names, true); }
    void operator()(const command::Unfreeze& order) const { setFrozen(order.names, false); }
    void operator()(const command::Enable& order) const { setEnabled(order.names, true); }
    void operator()(const command::Disable& order) const { setEnabled(order.names, false); }
    void operator()(const command::ResetOptimizer& /*order*/) const {}

    void operator()(const command::TrainOnly& order) const {
        setFrozen({"*"}, true);
        setFrozen(order.names, false);
    }

    void operator()(const command::Rotate& order) const {
        status.rotation = order;
        status.turn = -1;
    }

    void operator()(const command::LossWeight& order) const {
        for (const auto& entry : order.weights) {
            change(outline.losses, status.losses, entry.first,
                   [&](Status::Loss& loss) { loss.weight = entry.second; });
        }
    }

    void operator()(const command::LearningRate& order) const {
        change(outline.objectives, status.objectives, order.objective,
               [&](Status::Objective& objective) { objective.learningRate = order.rate; });
    }

    void operator()(const command::Trains& order) const {
        change(outline.objectives, status.objectives, order.objective,
               [&](Status::Objective& objective) {
                   objective.trains = order.names;
                   objective.lists = selectedVariables(outline, order.names);
               });
    }

    void operator()(const command::Gradient& order) const {
        for (const auto& entry : order.straightThrough) {
            change(outline.layers, status.layers, entry.first,
                   [&](Status::Layer& layer) { layer.straightThrough = entry.second; });
        }
    }

    void operator()(const command::RateScale& order) const {
        // A name sorts before the longer ones below it, which therefore win.
        for (const auto& [name, factor] : order.factors) {
            const std::vector<bool> selected = selectedVariables(outline, {name});
            for (std::size_t index = 0; index < selected.size(); ++index) {
                if (selected[index]) {
                    status.variables[index].rateScale = factor;
                }
            }
        }
    }
};

void restoreVariables(std::vector<Command>& commands, const Outline& outline, const Status& before,
                      const Status& after) {
    const std::size_t count = before.variables.size();
    std::map<bool, std::vector<bool>> flags;
    std::map<double, std::vector<bool>> scales;
    for (std::size_t index = 0; index < count; ++index) {
        const Status::Variable& was = before.variables[index];
        if (was.frozen != after.variables[index].frozen) {
            flags.try_emplace(was.frozen, count).first->second[index] = true;
        }
        if (was.rateScale != after.variables[index].rateScale) {
            scales.try_emplace(was.rateScale, count).first->second[index] = true;
        }
    }
    for (const auto& [frozen, marked] : flags) {
        const Names names = namesOfVariables(outline, marked);
        commands.push_back(frozen ? Command(command::Freeze{names}) : command::Unfreeze{names});
    }
    command::RateScale rescale;
    for (const auto& [factor, marked] : scales) {
        for (const std::string& name : namesOfVariables(outline, marked)) {
            rescale.factors[name] = factor;
        }
    }
    if (!rescale.factors.empty()) {
        commands.emplace_back(rescale);
    }
}

Command switchOf(const std::string& name, bool enabled) {
    return enabled ? Command(command::Enable{{name}}) : command::Disable{{name}};
}

void restoreLossesAndObjectives(std::vector<Command>& commands, const Outline& outline,
                                const Status& before, const Status& after) {
    for (std::size_t index = 0; index < before.losses.size(); ++index) {
        const std::string& name = outline.losses[index].name;
        const Status::Loss& was = before.losses[index];
        if (was.enabled != after.losses[index].enabled) {
            commands.push_back(switchOf(name, was.enabled));
        }
        if (was.weight != after.losses[index].weight) {
            commands.emplace_back(command::LossWeight{{{name, was.weight}}});
        }
    }
    for (std::size_t index = 0; index < before.objectives.size(); ++index) {
        const std::string& name = outline.objectives[index].name;
        const std::string which = before.objectives.size() > 1 ? name : "";
        const Status::Objective& was = before.objectives[index];
        if (was.enabled != after.objectives[index].enabled) {
            commands.push_back(switchOf(name, was.enabled));
        }
        if (was.learningRate != after.objectives[index].learningRate) {
            commands.emplace_back(command::LearningRate{was.learningRate, which});
        }
        if (was.trains != after.objectives[index].trains) {
            commands.emplace_back(command::Trains{was.trains, which});
        }
    }
}

} // namespace

std::vector<bool> selectedVariables(const Outline& outline, const Names& names) {
    std::vector<bool> selected(outline.variables.size());
    for (const Outline::Layer& layer : outline.layers) {
        for (const Outline::Slot& slot : layer.bindings) {
            if (selectsAny(names, slot.name)) {
                selected[static_cast<std::size_t>(slot.variable)] = true;
            }
        }
    }
    return selected;
}

Names namesOfVariables(const Outline& outline, const std::vector<bool>& marked) {
    std::set<std::string_view> tooWide;
    for (const Outline::Layer& layer : outline.layers) {
        for (const Outline::Slot& slot : layer.bindings) {
            if (!marked[static_cast<std::size_t>(slot.variable)]) {
                for (std::string_view node = slot.name; !node.empty(); node = parentName(node)) {
                    tooWide.insert(node);
                }
            }
        }
    }
    Names names;
    std::set<std::string_view> taken;
    for (std::size_t index = 0; index < marked.size(); ++index) {
        std::string_view node = outline.variables[index].name;
        while (!parentName(node).empty() && !tooWide.contains(parentName(node))) {
            node = parentName(node);
        }
        if (marked[index] && taken.insert(node).second) {
            names.emplace_back(node);
        }
    }
    return names;
}

void anticipate(Status& status, const Outline& outline, const Command& command) {
    std::visit(Anticipation{status, outline}, command);
}

std::vector<Command> inverseOf(const Command& command, const Outline& outline,
                               const Status& before) {
    Status after = before;
    anticipate(after, outline, command);
    std::vector<Command> commands;
    restoreVariables(commands, outline, before, after);
    restoreLossesAndObjectives(commands, outline, before, after);
    for (std::size_t index = 0; index < before.layers.size(); ++index) {
        if (const bool was = before.layers[index].straightThrough;
            was != after.layers[index].straightThrough) {
            commands.emplace_back(command::Gradient{{{outline.layers[index].name, was}}});
        }
    }
    if (before.rotation != after.rotation) {
        command::Rotate rotation = before.rotation;
        rotation.start = std::max(before.turn, 0);
        commands.emplace_back(rotation);
    }
    return commands;
}

} // namespace thaw
