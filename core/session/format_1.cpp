#include "core/session/format_1.h"

#include <algorithm>
#include <span>

namespace thaw {

namespace {

std::string storedText(const Value& table, std::string_view key) {
    const Value* value = table.find(key);
    return value != nullptr && value->isString() ? value->asString() : "";
}

std::span<const Value> storedList(const Value& table, std::string_view key) {
    const Value* list = table.find(key);
    return list != nullptr ? std::span(list->asArray()) : std::span<const Value>();
}

/// Whether the value `name` is that of `function`, with its numbers at most moved about.
bool comesFrom(std::span<const Value> layers, const std::string& name, std::string_view function,
               int& budget) {
    static const Names kMovers{"identity",  "stop_gradient", "reshape", "flatten",
                               "transpose", "slice",         "concat",  "stack"};
    while (!layers.empty() && !selects(name, storedText(layers.back(), "name"))) {
        layers = layers.first(layers.size() - 1);
    }
    if (layers.empty() || --budget < 0) {
        return false;
    }
    const Value& layer = layers.back();
    const std::span<const Value> earlier = layers.first(layers.size() - 1);
    if (layer.find("activation") != nullptr) {
        return storedText(layer, "activation") == function;
    }
    if (layer.find("call") != nullptr) {
        return comesFrom(earlier, storedText(layer, "call"), function, budget);
    }
    if (std::ranges::count(kMovers, storedText(layer, "type")) == 0) {
        return storedText(layer, "type") == function;
    }
    // Without an input it reads the layer before, which is the last that "*" selects.
    return std::ranges::all_of(
        layer.find("input") != nullptr ? layer.at("input").asNames() : Names{"*"},
        [&](const std::string& input) { return comesFrom(earlier, input, function, budget); });
}

void findDoubledFunctions(const Value& document, Names& misread) {
    for (const Value& loss : storedList(document, "loss")) {
        const std::string type = storedText(loss, "type");
        const std::string prediction = storedText(loss, "prediction");
        const char* function = type == "cross_entropy" ? "softmax" : "sigmoid";
        int budget = 1000; // Of layers to look at, which bounds the recursion.
        if (type.ends_with("cross_entropy") &&
            comesFrom(storedList(document.at("model"), "layers"), prediction, function, budget)) {
            misread.push_back(fmt::format(R"(loss "{}" applied the {} of "{}" twice)",
                                          storedText(loss, "name"), function, prediction));
        }
    }
}

} // namespace

Names migrateFormat1(Value& document, const DataInfo& /*data*/) {
    Names misread;
    findDoubledFunctions(document, misread);
    return misread;
}

} // namespace thaw
