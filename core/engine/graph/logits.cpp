#include "core/engine/graph/logits.h"

#include <algorithm>

namespace thaw {

namespace {

bool givesProbabilities(std::string_view type) {
    return type == "softmax" || type == "sigmoid";
}

bool onlyMovesNumbers(std::string_view type) {
    return type == "identity" || type == "stop_gradient" || type == "reshape" ||
           type == "flatten" || type == "transpose" || type == "slice" || type == "concat" ||
           type == "stack";
}

/// The table's `axis`, by default the last, counted from the front.
Index axisIn(const Value& table, const Shape& shape) {
    const Index axis = table.find("axis") != nullptr ? table.at("axis").asInteger() : -1;
    return axis < 0 ? axis + std::ssize(shape) : axis;
}

} // namespace

void LogitFinder::notice(int node, const LayerType& type, const Value& table,
                         const std::vector<int>& inputs) {
    if (givesProbabilities(type.name) || onlyMovesNumbers(type.name)) {
        m_made.emplace(node, Made{&type, table, inputs});
    }
}

int LogitFinder::inputFor(const Value& loss, int prediction) {
    const std::string& type = loss.at("type").asString();
    const Index axis = axisIn(loss, shapeOf(prediction));
    int budget = 1000; // Of nodes to look at, which bounds the recursion.
    const bool classes =
        type == "cross_entropy" && axis > 0 && axis < std::ssize(shapeOf(prediction));
    return (classes || type == "binary_cross_entropy") &&
                   holdsProbabilities(prediction, classes ? std::optional(axis) : std::nullopt,
                                      budget)
               ? logitsOf(prediction)
               : prediction;
}

bool LogitFinder::holdsProbabilities(int node, std::optional<Index> axis, int& budget) const {
    const auto found = m_made.find(node);
    if (found == m_made.end() || axis.value_or(0) < 0 || --budget < 0) {
        return false;
    }
    const Made& made = found->second;
    if (givesProbabilities(made.type->name)) {
        return made.type->name == "sigmoid" ? !axis : axis == axisIn(made.table, shapeOf(node));
    }
    return std::ranges::all_of(made.inputs, [&](int input) {
        return holdsProbabilities(
            input, axis ? std::optional(axisBefore(node, input, *axis)) : std::nullopt, budget);
    });
}

Index LogitFinder::axisBefore(int node, int input, Index axis) const {
    const Made& made = m_made.at(node);
    const std::string& type = made.type->name;
    const Shape& from = shapeOf(input);
    const Shape& to = shapeOf(node);
    if (type == "transpose") {
        return made.table.at("axes").asIntegers()[axis];
    }
    if (type == "stack") {
        const Index added = axisIn(made.table, to);
        return axis == added ? -1 : axis - (axis > added ? 1 : 0);
    }
    if (type != "reshape" && type != "flatten") {
        return from[axis] == to[axis] ? axis : -1;
    }
    for (Index before = 1; before < std::ssize(from); ++before) {
        if (from[before] == to[axis] &&
            elementCount(from, 0, before) == elementCount(to, 0, axis)) {
            return before;
        }
    }
    return -1;
}

int LogitFinder::logitsOf(int node) {
    const Made& made = m_made.at(node);
    if (givesProbabilities(made.type->name)) {
        return made.inputs.front();
    }
    std::vector<int> inputs(made.inputs.size());
    std::ranges::transform(made.inputs, inputs.begin(), [&](int input) { return logitsOf(input); });
    return m_repeat(node, *made.type, made.table, inputs);
}

} // namespace thaw
