#include "core/experiment/probabilities.h"

#include "core/base/names.h"

#include <algorithm>

namespace thaw {

namespace {

std::string layerText(const Value& layer, std::string_view key) {
    const Value* value = layer.find(key);
    return value != nullptr && value->isString() ? value->asString() : "";
}

bool leadsBackTo(std::span<const Value> layers, const std::string& name, std::string_view function,
                 int& budget) {
    while (!layers.empty() && !selects(name, layerText(layers.back(), "name"))) {
        layers = layers.first(layers.size() - 1);
    }
    if (layers.empty() || --budget < 0) {
        return false;
    }
    const Value& layer = layers.back();
    const std::span<const Value> earlier = layers.first(layers.size() - 1);
    if (layer.find("activation") != nullptr) {
        return layerText(layer, "activation") == function;
    }
    if (layer.find("call") != nullptr) {
        return leadsBackTo(earlier, layerText(layer, "call"), function, budget);
    }
    if (const std::string type = layerText(layer, "type");
        !onlyMovesNumbers(type) && !blendsNumbers(type)) {
        return type == function;
    }
    // Without an input it reads the layer before, which is the last that "*" selects.
    return std::ranges::all_of(
        layer.find("input") != nullptr ? layer.at("input").asNames() : Names{"*"},
        [&](const std::string& input) { return leadsBackTo(earlier, input, function, budget); });
}

} // namespace

bool onlyMovesNumbers(std::string_view type) {
    return type == "identity" || type == "stop_gradient" || type == "reshape" ||
           type == "flatten" || type == "transpose" || type == "slice" || type == "concat" ||
           type == "stack";
}

bool blendsNumbers(std::string_view type) {
    return type == "mean" || type == "max" || type == "dropout" || type == "upsample" ||
           type.find("_pool") != std::string_view::npos;
}

bool comesFrom(std::span<const Value> layers, const std::string& name, std::string_view function) {
    int budget = 1000; // Of layers to look at, which bounds the recursion.
    return leadsBackTo(layers, name, function, budget);
}

} // namespace thaw
