// Operators that make constants, or that work on constants and whole numbers only.
#include "core/base/memory.h"
#include "core/onnx/call.h"

#include <algorithm>
#include <cmath>

namespace thaw::importer {
namespace {

Operands convertConstant(const Call& call) {
    if (call.node.attributes.size() == 1) {
        const auto& [name, value] = *call.node.attributes.begin();
        call.attribute(name);
        if (value.tensor) {
            OnnxTensor tensor = *value.tensor;
            tensor.name.clear();
            return {{call.net.stored(tensor, "constant", false), tensor.kind}};
        }
        if (name == "value_ints" || name == "value_floats") {
            return {call.constant({std::ssize(value.numbers)}, value.numbers, value.kind)};
        }
        if (name == "value_int" || name == "value_float") {
            return {call.constant({}, {value.numbers.at(0)}, value.kind)};
        }
    }
    fail({}, "its value is not a plain tensor of numbers");
}

Operands convertShape(const Call& call) {
    const Shape shape = call.fullShape(call[0]);
    const Index rank = std::ssize(shape);
    const auto bound = [&](Index at) {
        return std::clamp<Index>(at < 0 ? at + rank : at, 0, rank);
    };
    const Index start = bound(call.integer("start", 0));
    const Index end = std::max(start, bound(call.integer("end", rank)));
    return {call.constant({end - start}, Numbers(shape.begin() + start, shape.begin() + end),
                          Kind::Integer)};
}

Operands convertSize(const Call& call) {
    const auto size = static_cast<double>(elementCount(call.fullShape(call[0])));
    return {call.constant({}, {size}, Kind::Integer)};
}

Operands convertConstantOfShape(const Call& call) {
    const OnnxAttribute* value = call.attribute("value");
    const Operand one = value != nullptr && value->tensor
                            ? call.constant({}, {value->tensor->values->at(0)}, value->tensor->kind)
                            : call.scalar(0);
    return {one.with(call.net.broadcast(one.view, call.integers(0)))};
}

Operands convertRange(const Call& call) {
    const auto only = [&](std::size_t input) {
        return call.net.fixedValues(call[input].view).at(0);
    };
    const double start = only(0);
    const double step = only(2);
    const Index count = std::max<Index>(0, toIndex(std::ceil((only(1) - start) / step)));
    requireMemory(16.0 * static_cast<double>(count), {}, "its result");
    Numbers values(static_cast<std::size_t>(count));
    for (Index i = 0; i < count; ++i) {
        values[i] = start + static_cast<double>(i) * step;
    }
    return {call.constant({count}, std::move(values), call[0].kind)};
}

Operands convertMod(const Call& call) {
    const bool likeC = call.integer("fmod", 0) != 0;
    if (!isReal(call[0].kind) && !call.net.known(call[0].view)) {
        const Operand quotient = arithmetic(call, "divide", call[0], call[1]);
        const Operand whole = likeC
                                  ? narrowed(call, quotient, Kind::Integer)
                                  : unary(call, quotient, "round", Value::Table{{"mode", "down"}});
        return {
            arithmetic(call, "subtract", call[0], arithmetic(call, "multiply", whole, call[1]))};
    }
    const Shape shape = broadcastShape(call.fullShape(call[0]), call.fullShape(call[1]));
    const auto spread = [&](const Operand& x) {
        return call.net.fixedValues(call.net.broadcast(x.view, shape));
    };
    Numbers result = spread(call[0]);
    std::ranges::transform(result, spread(call[1]), result.begin(), [&](double a, double b) {
        return likeC ? std::fmod(a, b) : a - std::floor(a / b) * b;
    });
    call.net.weighsSizes = true;
    return {call.constant(shape, std::move(result), call[0].kind)};
}

Operands convertCumSum(const Call& call) {
    Net& net = call.net;
    const Index axis = axisIn(call.integers(1).at(0), call[0].rank());
    const Index gap = call.integer("exclusive", 0) != 0 ? 1 : 0;
    const Index way = call.integer("reverse", 0) != 0 ? -1 : 1;
    call.requireWithinExample(call[0], axis);
    std::vector<Index> order = ascending(call[0].rank());
    std::swap(order[axis], order.back());
    const Operand x = call.permuted(call[0], order);
    const Index size = x.view.shape.back();
    const auto counts = [&](Index from, Index to) { return way * (to - from) >= gap; };
    if (net.fixed(x.view)) {
        const Numbers terms = net.values(x.view);
        Numbers sums(terms.size());
        for (Index at = 0; at < std::ssize(sums); ++at) {
            for (Index from = 0; from < size; ++from) {
                sums[at] += counts(from, at % size) ? terms[at - at % size + from] : 0;
            }
        }
        return {call.permuted(x.with(net.constant(x.view.shape, std::move(sums))), order)};
    }
    if (isReal(x.kind)) {
        fail({}, "only the running sum of whole numbers or of a constant can be imported");
    }
    Numbers triangle = net.values(net.broadcast(call.scalar(0).view, {size, size}));
    for (Index at = 0; at < size * size; ++at) {
        triangle[at] = counts(at / size, at % size) ? 1 : 0;
    }
    return {
        call.permuted(product(call, x, call.constant({size, size}, std::move(triangle))), order)};
}

/// Of constants, as when a model fills in a mask piece by piece.
Operands convertScatterND(const Call& call) {
    call.choice("reduction", {"none"});
    const auto whole = [&](std::size_t input) {
        return call.net.fixedValues(
            call.net.broadcast(call[input].view, call.fullShape(call[input])));
    };
    const Shape shape = call.fullShape(call[0]);
    Numbers result = whole(0);
    const Numbers indices = whole(1);
    const Numbers updates = whole(2);
    const Index depth = call[1].rank() > 0 ? call.fullShape(call[1]).back() : 0;
    if (depth < 1 || depth > std::ssize(shape) ||
        std::ssize(updates) !=
            std::ssize(indices) / depth * elementCount(shape, depth, shape.size())) {
        fail({}, "its indices and updates do not fit the shape {}", shapeText(shape));
    }
    const Index width = elementCount(shape, depth, shape.size());
    for (Index row = 0; row < std::ssize(indices) / depth; ++row) {
        Index place = 0;
        for (Index axis = 0; axis < depth; ++axis) {
            const Index index = toIndex(indices[row * depth + axis]);
            if (index < -shape[axis] || index >= shape[axis]) {
                fail({}, "its index {} lies outside the shape {}", index, shapeText(shape));
            }
            place = place * shape[axis] + (index + shape[axis]) % shape[axis];
        }
        std::copy_n(updates.begin() + row * width, width, result.begin() + place * width);
    }
    return {call.constant(shape, std::move(result), call[0].kind)};
}

} // namespace

void addConstantOperators(Converters& to) {
    to["Constant"] = convertConstant;
    to["ConstantOfShape"] = convertConstantOfShape;
    to["Shape"] = convertShape;
    to["Size"] = convertSize;
    to["Range"] = convertRange;
    to["Mod"] = convertMod;
    to["CumSum"] = convertCumSum;
    to["ScatterND"] = convertScatterND;
}

} // namespace thaw::importer
