#include "core/engine/graph/shares.h"

#include "core/engine/graph/graph.h"

#include <algorithm>

namespace thaw {

namespace {

bool isOneOf(std::string_view type, std::initializer_list<std::string_view> types) {
    return std::ranges::count(types, type) > 0;
}

/// The table's `axis`, by default the last, counted from the front.
Index axisIn(const Value& table, const Shape& shape) {
    const Index axis = table.find("axis") != nullptr ? table.at("axis").asInteger() : -1;
    return axis < 0 ? axis + std::ssize(shape) : axis;
}

double numberIn(const Value& table, std::string_view key, double otherwise) {
    return table.find(key) != nullptr ? table.at(key).asAnyNumber() : otherwise;
}

/// The axis of an input that becomes `axis` of the layer's output, whole; or -1.
Index axisBefore(const Value& table, const Shape& from, const Shape& to, Index axis) {
    const std::string& type = table.at("type").asString();
    if (type == "transpose") {
        return table.at("axes").asIntegers()[axis];
    }
    if (type == "stack") {
        const Index added = axisIn(table, to);
        return axis == added ? -1 : axis - (axis > added ? 1 : 0);
    }
    if (isOneOf(type, {"mean", "max", "sum"}) && to.size() < from.size()) {
        return axis + (axis >= axisIn(table, from) ? 1 : 0);
    }
    if (!isOneOf(type, {"reshape", "flatten"})) {
        // What is broadcast lines up at the last axis.
        const Index before = axis - std::max<Index>(std::ssize(to) - std::ssize(from), 0);
        return before >= 0 && from[before] == to[axis] ? before : -1;
    }
    for (Index before = 1; before < std::ssize(from); ++before) {
        if (from[before] == to[axis] &&
            elementCount(from, 0, before) == elementCount(to, 0, axis)) {
            return before;
        }
    }
    return -1;
}

/// An input's shares, with their axes as the output has them.
Shares carried(const Value& table, const Node& input, const Shape& to) {
    Shares shares = *input.shares;
    shares.axes.reset();
    for (Index axis = 0; axis < std::ssize(to); ++axis) {
        const Index before = axisBefore(table, input.signature.output.shape, to, axis);
        shares.axes[axis] = before >= 0 && input.shares->axes[before];
    }
    return shares;
}

Shares joined(std::string_view type, const Shares& a, const Shares& b) {
    if (type == "multiply" && a.low >= 0 && b.low >= 0) {
        return {a.axes | b.axes, a.sigmoid || b.sigmoid, true, true, a.low * b.low,
                a.high * b.high, a.terms * b.terms};
    }
    if (type == "divide") { // By their sum, so that they add up to 1 again.
        return {.axes = a.axes, .low = std::min({a.low, b.low, 0.0})};
    }
    const bool sum = type == "add";
    return {a.axes & b.axes,
            a.sigmoid && b.sigmoid,
            a.gated && b.gated,
            a.blended || b.blended,
            sum ? a.low + b.low : std::min(a.low, b.low),
            sum ? a.high + b.high : std::max(a.high, b.high),
            sum ? a.terms + b.terms : std::max(a.terms, b.terms)};
}

} // namespace

std::optional<Shares> sharesAfter(const Value& table, std::span<const Node* const> inputs,
                                  const Shape& shape) {
    const std::string& type = table.at("type").asString();
    if (type == "softmax" || type == "sigmoid") {
        return type == "sigmoid" ? Shares{.sigmoid = true}
                                 : Shares{.axes = std::uint64_t{1} << axisIn(table, shape)};
    }
    const bool moves = isOneOf(type, {"identity", "stop_gradient", "reshape", "flatten",
                                      "transpose", "slice", "concat", "stack"});
    const bool computes =
        isOneOf(type, {"sum", "add", "multiply", "divide", "maximum", "minimum", "scale", "clamp"});
    const bool blends = computes || isOneOf(type, {"mean", "max", "dropout", "upsample"}) ||
                        type.find("_pool") != std::string::npos;
    if ((!moves && !blends) ||
        !std::ranges::all_of(inputs, [](const Node* input) { return input->shares.has_value(); })) {
        return std::nullopt;
    }
    Shares shares = carried(table, *inputs[0], shape);
    for (const Node* input : inputs.subspan(1)) {
        shares = joined(type, shares, carried(table, *input, shape));
    }
    // Past so many, it is cheaper to take a logarithm than to do them all again on the logits.
    constexpr int kMostMoves = 1000;
    shares.moves = 1;
    shares.computed = computes;
    for (const Node* input : inputs) {
        shares.moves = std::min(shares.moves + input->shares->moves, kMostMoves);
        shares.computed = shares.computed || input->shares->computed;
    }
    shares.blended = shares.blended || blends || shares.moves == kMostMoves;
    const auto change = [&](const auto& function) {
        std::tie(shares.low, shares.high) =
            std::minmax({function(shares.low), function(shares.high)});
    };
    if (type == "scale") {
        const double divisor = numberIn(table, "divisor", 1);
        const double factor = numberIn(table, "factor", 1) / divisor;
        change([&](double x) { return factor * x + numberIn(table, "offset", 0) / divisor; });
        shares.axes = factor > 0 ? shares.axes : 0;
    } else if (type == "clamp") {
        change([&](double x) {
            return std::min(std::max(x, numberIn(table, "min", x)),
                            numberIn(table, "max", HUGE_VAL));
        });
    } else if (type == "sum") {
        const Shape& from = inputs[0]->signature.output.shape;
        const Index axis = axisIn(table, from);
        const auto count = static_cast<double>(inputs[0]->shares->axes[axis] ? 1 : from[axis]);
        change([&](double x) { return count * x; });
        shares.terms *= count;
    }
    return shares;
}

bool holdsProbabilities(const Node& node, std::optional<Index> axis) {
    constexpr double kSlack = 1.02; // Weights may be rounded, and a little may be added to all.
    const std::optional<Shares>& shares = node.shares;
    // What is stretched further, such as 30 * sigmoid(x) - 15, is meant as logits.
    if (!shares || shares->low < 0 ||
        shares->high > kSlack * (axis || shares->gated ? shares->terms : 1)) {
        return false;
    }
    const Index rank = std::ssize(node.signature.output.shape);
    const Index classes = axis.value_or(0) + (axis.value_or(0) < 0 ? rank : 0);
    return axis ? classes > 0 && classes < rank && shares->axes[classes] : shares->sigmoid;
}

} // namespace thaw
