// What each command asks of the experiment, and what it does.

#include "core/engine/train/steering.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace thaw {

namespace {

template <typename Items>
Names namesIn(const Items& items) {
    Names names;
    for (const auto& item : items) {
        names.push_back(item.name);
    }
    return names;
}

template <typename Item>
int placeAmong(const std::vector<Item>& items, const std::string& name, std::string_view kind,
               const Place& place) {
    const auto found = std::ranges::find(items, name, &Item::name);
    if (found == items.end()) {
        fail(place, "there is no {} \"{}\"{}", kind, name, didYouMean(name, namesIn(items)));
    }
    return static_cast<int>(found - items.begin());
}

} // namespace

struct Steering::Checker {
    const Steering& steering;
    const Place& place;

    const Registry& registry() const { return steering.m_model->registry; }

    void requireSwitches(const Names& names) const {
        const Outline& outline = steering.m_model->outline;
        Names known = namesIn(outline.losses);
        std::ranges::copy(namesIn(outline.objectives), std::back_inserter(known));
        for (const std::string& name : names) {
            if (std::ranges::none_of(known, [&](const auto& one) { return selects(name, one); })) {
                fail(place, "\"{}\" is no loss or objective{}", name, didYouMean(name, known));
            }
        }
    }

    void requireNumber(double number, std::string_view what, bool mayBeNegative) const {
        if (!std::isfinite(number) || (number < 0 && !mayBeNegative)) {
            fail(place, "{} must be a finite number{}, found {}", what,
                 mayBeNegative ? "" : " of at least 0", number);
        }
    }

    /// Freeze, Unfreeze, TrainOnly and ResetOptimizer.
    template <typename OnVariables>
    void operator()(const OnVariables& command) const {
        registry().select(command.names, place);
    }

    void operator()(const command::Rotate& command) const {
        Rotation(command, registry(), place).nextTurn();
    }
    void operator()(const command::Enable& command) const { requireSwitches(command.names); }
    void operator()(const command::Disable& command) const { requireSwitches(command.names); }

    void operator()(const command::LossWeight& command) const {
        for (const auto& [name, weight] : command.weights) {
            steering.lossNamed(name, place);
            requireNumber(weight, "a loss's weight", true);
        }
    }

    void operator()(const command::LearningRate& command) const {
        steering.objectivesNamed(command.objective, place);
        requireNumber(command.rate, "the learning rate", false);
    }

    void operator()(const command::Trains& command) const {
        steering.objectivesNamed(command.objective, place);
        registry().select(command.names, place);
    }

    void operator()(const command::Gradient& command) const {
        for (const auto& [name, straight] : command.straightThrough) {
            steering.switchableLayer(name, place);
        }
    }

    void operator()(const command::RateScale& command) const {
        for (const auto& [name, factor] : command.factors) {
            registry().select({name}, place);
            requireNumber(factor, "a rate's factor", false);
        }
    }
};

struct Steering::Applier {
    Steering& steering;

    Registry& registry() const { return steering.m_model->registry; }

    /// Sets the flags of the variables selected, and if `others` is given, those of all others.
    Effect setFrozen(const Names& names, bool frozen, std::optional<bool> others = {}) const {
        const VariableSet selected = registry().select(names, {});
        for (Variable& variable : registry().variables()) {
            variable.frozen = selected[variable.index] ? frozen : others.value_or(variable.frozen);
        }
        steering.m_rotation.notice(registry());
        return {true};
    }

    Effect setEnabled(const Names& names, bool enabled) const {
        const Outline& outline = steering.m_model->outline;
        for (std::size_t i = 0; i < outline.losses.size(); ++i) {
            if (selectsAny(names, outline.losses[i].name)) {
                steering.m_lossEnabled[i] = enabled;
            }
        }
        for (std::size_t i = 0; i < outline.objectives.size(); ++i) {
            if (selectsAny(names, outline.objectives[i].name)) {
                steering.m_objectives[i].enabled = enabled;
            }
        }
        return {true};
    }

    Effect operator()(const command::Freeze& command) const {
        return setFrozen(command.names, true);
    }
    Effect operator()(const command::Unfreeze& command) const {
        return setFrozen(command.names, false);
    }
    Effect operator()(const command::TrainOnly& command) const {
        return setFrozen(command.names, false, true);
    }
    Effect operator()(const command::Enable& command) const {
        return setEnabled(command.names, true);
    }
    Effect operator()(const command::Disable& command) const {
        return setEnabled(command.names, false);
    }

    Effect operator()(const command::Rotate& command) const {
        steering.m_rotation = Rotation(command, registry(), {});
        return {true};
    }

    Effect operator()(const command::LossWeight& command) const {
        for (const auto& [name, weight] : command.weights) {
            steering.m_lossWeights[steering.lossNamed(name, {})] = weight;
        }
        return {};
    }

    Effect operator()(const command::LearningRate& command) const {
        for (const int objective : steering.objectivesNamed(command.objective, {})) {
            steering.m_objectives[objective].learningRate = command.rate;
        }
        return {};
    }

    Effect operator()(const command::Trains& command) const {
        for (const int objective : steering.objectivesNamed(command.objective, {})) {
            steering.m_objectives[objective].trains = command.names;
            steering.m_objectives[objective].listed = registry().select(command.names, {});
        }
        return {true};
    }

    Effect operator()(const command::Gradient& command) const {
        for (const auto& [name, straight] : command.straightThrough) {
            steering.m_straightThrough[steering.switchableLayer(name, {})] = straight;
        }
        steering.tracePaths();
        return {true};
    }

    Effect operator()(const command::RateScale& command) const {
        std::vector<std::pair<std::string, double>> factors(command.factors.begin(),
                                                            command.factors.end());
        std::ranges::stable_sort(factors, {}, [](const auto& entry) {
            return entry.first == "*" ? 0 : entry.first.size();
        });
        for (const auto& [name, factor] : factors) {
            const VariableSet selected = registry().select({name}, {});
            for (Variable& variable : registry().variables()) {
                variable.rateScale = selected[variable.index] ? factor : variable.rateScale;
            }
        }
        return {};
    }

    Effect operator()(const command::ResetOptimizer& command) const {
        return {false, registry().select(command.names, {})};
    }
};

void Steering::check(const Command& command, const Place& place) const {
    std::visit(Checker{*this, place}, command);
}

Steering::Effect Steering::apply(const Command& command) {
    return std::visit(Applier{*this}, command);
}

std::vector<int> Steering::objectivesNamed(const std::string& name, const Place& place) const {
    if (!name.empty()) {
        return {objectiveNamed(name, place)};
    }
    std::vector<int> all(m_objectives.size());
    std::iota(all.begin(), all.end(), 0);
    return all;
}

int Steering::objectiveNamed(const std::string& name, const Place& place) const {
    return placeAmong(m_model->outline.objectives, name, "objective", place);
}

int Steering::lossNamed(const std::string& name, const Place& place) const {
    return placeAmong(m_model->outline.losses, name, "loss", place);
}

int Steering::switchableLayer(const std::string& name, const Place& place) const {
    const auto& layers = m_model->outline.layers;
    Names switchable;
    for (int index = 0; index < std::ssize(layers); ++index) {
        if (layers[index].switchable && layers[index].name == name) {
            return index;
        }
        if (layers[index].switchable) {
            switchable.push_back(layers[index].name);
        }
    }
    fail(place, "\"{}\" is no argmax or round layer{}", name, didYouMean(name, switchable));
}

} // namespace thaw
