#include "core/steer/outline.h"

namespace thaw {

namespace {

template <typename Item>
int placeAmong(const std::vector<Item>& items, const std::string& name, std::string_view kind) {
    const auto found = std::ranges::find(items, name, &Item::name);
    if (found == items.end()) {
        fail({}, "there is no {} \"{}\"{}", kind, name, didYouMean(name, namesIn(items)));
    }
    return static_cast<int>(found - items.begin());
}

} // namespace

void Outline::index() {
    std::map<std::string_view, int> places;
    for (const Variable& variable : variables) {
        places[topLevel(variable.name)] = -1;
    }
    for (int number = 0; number < std::ssize(layers); ++number) {
        const Layer& layer = layers[number];
        names.addLayer(layer.name);
        for (const Slot& slot : layer.bindings) {
            names.addVariable(slot.name, slot.variable);
            if (slot.name == variables[slot.variable].name) {
                variables[slot.variable].layer = number;
            }
        }
        if (const auto found = places.find(topLevel(layer.name));
            found != places.end() && found->second < 0) {
            found->second = static_cast<int>(submodels.size());
            submodels.emplace_back(found->first);
        }
    }
    for (const auto& [alias, node] : aliases) {
        names.addAlias(alias, node);
    }
    for (Variable& variable : variables) {
        variable.submodel = places[topLevel(variable.name)];
    }
}

int Outline::lossNamed(const std::string& name) const {
    return placeAmong(losses, name, "loss");
}

int Outline::objectiveNamed(const std::string& name) const {
    return placeAmong(objectives, name, "objective");
}

std::string Outline::switchOf(std::size_t objective) const {
    const std::string& name = objectives[objective].name;
    return std::ranges::count(losses, name, &Loss::name) > 0 ? "objective/" + name : name;
}

Names Outline::namesOf(const VariableSet& some) const {
    Names found;
    for (std::size_t variable = 0; variable < some.size(); ++variable) {
        if (some[variable]) {
            found.push_back(variables[variable].name);
        }
    }
    return found;
}

} // namespace thaw
