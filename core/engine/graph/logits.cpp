#include "core/engine/graph/logits.h"

#include "core/engine/graph/wiring.h"
#include "core/experiment/probabilities.h"

#include <algorithm>

namespace thaw {

namespace {

/// Keeps a logarithm and its gradient finite.
constexpr double kLeastProbability = 1e-30;

bool givesProbabilities(std::string_view type) {
    return type == "softmax" || type == "sigmoid";
}

/// The table's `axis`, by default the last, counted from the front.
Index axisIn(const Value& table, const Shape& shape) {
    const Index axis = table.find("axis") != nullptr ? table.at("axis").asInteger() : -1;
    return axis < 0 ? axis + std::ssize(shape) : axis;
}

} // namespace

void LogitFinder::notice(int node, const LayerType& type, const Value& table,
                         const std::vector<int>& inputs) {
    if (givesProbabilities(type.name) || onlyMovesNumbers(type.name) || blendsNumbers(type.name)) {
        m_made.emplace(node, Made{&type, table, inputs});
    }
}

int LogitFinder::inputFor(const Value& loss, int prediction) {
    const std::string& type = loss.at("type").asString();
    const Index axis = axisIn(loss, shapeOf(prediction));
    const bool classes =
        type == "cross_entropy" && axis > 0 && axis < std::ssize(shapeOf(prediction));
    Search search;
    if (!(classes || type == "binary_cross_entropy") ||
        !holdsProbabilities(prediction, classes ? std::optional(axis) : std::nullopt, search)) {
        return prediction;
    }
    return search.blended ? logitsFrom(prediction, classes) : logitsOf(prediction);
}

bool LogitFinder::holdsProbabilities(int node, std::optional<Index> axis, Search& search) const {
    const auto found = m_made.find(node);
    if (found == m_made.end() || axis.value_or(0) < 0 || --search.budget < 0) {
        return false;
    }
    const Made& made = found->second;
    if (givesProbabilities(made.type->name)) {
        return made.type->name == "sigmoid" ? !axis : axis == axisIn(made.table, shapeOf(node));
    }
    search.blended = search.blended || blendsNumbers(made.type->name);
    return std::ranges::all_of(made.inputs, [&](int input) {
        return holdsProbabilities(
            input, axis ? std::optional(axisBefore(node, input, *axis)) : std::nullopt, search);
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
    if ((type == "mean" || type == "max") && to.size() < from.size()) {
        return axis + (axis >= axisIn(made.table, from) ? 1 : 0);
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

int LogitFinder::logitsFrom(int node, bool classes) {
    const auto add = [&](Value::Table entries, const std::vector<int>& inputs) {
        const Value table(std::move(entries));
        return m_repeat(node, typeOf(table, m_types), table, inputs);
    };
    const auto logOf = [&](int input) {
        const int positive = add({{"type", "clamp"}, {"min", kLeastProbability}}, {input});
        return add({{"type", "log"}}, {positive});
    };
    const int yes = logOf(node);
    if (classes) {
        return yes;
    }
    const int no = logOf(add({{"type", "scale"}, {"factor", -1}, {"offset", 1}}, {node}));
    return add({{"type", "subtract"}}, {yes, no});
}

} // namespace thaw
