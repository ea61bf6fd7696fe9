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

/// The type of the last thing that was done to the value `name`, but for giving it another shape.
std::string lastFunctionOf(std::span<const Value> layers, std::string name) {
    for (; !layers.empty(); layers = layers.first(layers.size() - 1)) {
        const Value& layer = layers.back();
        const std::string own = storedText(layer, "name");
        if (own != name && !own.starts_with(name + ".")) {
            continue;
        }
        const std::string type = storedText(layer, "type");
        if (layer.find("activation") != nullptr) {
            return storedText(layer, "activation");
        }
        if (layer.find("call") != nullptr) {
            name = storedText(layer, "call");
        } else if (type != "reshape" && type != "flatten" && type != "transpose") {
            return type;
        } else if (const Value* input = layer.find("input")) {
            name = input->asNames().at(0);
        } else if (layers.size() > 1) {
            name = storedText(layers[layers.size() - 2], "name");
        }
    }
    return "";
}

void findDoubledFunctions(const Value& document, Names& misread) {
    for (const Value& loss : storedList(document, "loss")) {
        const std::string type = storedText(loss, "type");
        const std::string prediction = storedText(loss, "prediction");
        const std::string last =
            lastFunctionOf(storedList(document.at("model"), "layers"), prediction);
        if ((type == "cross_entropy" && last == "softmax") ||
            (type == "binary_cross_entropy" && last == "sigmoid")) {
            misread.push_back(fmt::format(R"(loss "{}" applied the {} of "{}" twice)",
                                          storedText(loss, "name"), last, prediction));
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
