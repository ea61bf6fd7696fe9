// Operators that make constants, or that are mostly met in shape arithmetic and masks.
#include "core/base/memory.h"
#include "core/onnx/call.h"

#include <algorithm>
#include <cmath>

namespace thaw::importer {
namespace {

Operands convertConstant(const Call& call) {
    if (call.node.attributes.size() == 1) {
        const auto& [name, value] = *call.node.attributes.begin();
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
    const auto only = [&](std::size_t input) { return call.net.values(call[input].view).at(0); };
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

Operands convertTrilu(const Call& call) {
    const Shape& shape = call[0].view.shape;
    const Index columns = shape[axisIn(-1, call[0].rank())];
    const Index rows = shape[axisIn(-2, call[0].rank())];
    call.requireWithinExample(call[0], call[0].rank() - 1);
    call.requireWithinExample(call[0], call[0].rank() - 2);
    const Index diagonal = call.has(1) ? call.integers(1).at(0) : 0;
    const Index side = call.integer("upper", 1) != 0 ? 1 : -1;
    const bool known = call.net.known(call[0].view);
    const Operand one = call.scalar(1);
    Numbers values =
        call.net.values(known ? call[0].view : call.net.broadcast(one.view, {rows, columns}));
    for (Index i = 0; i < std::ssize(values); ++i) {
        if (side * (i % columns - i / columns % rows - diagonal) < 0) {
            values[i] = 0;
        }
    }
    if (known) {
        return {call[0].with(call.net.constant(shape, std::move(values)))};
    }
    return {arithmetic(call, "multiply", call[0], call.constant({rows, columns}, values))};
}

/// A function of constants, element by element.
Operand folded(const Call& call, Operands operands, Kind kind,
               const std::function<double(const Numbers&)>& function) {
    call.align(operands);
    Shape shape;
    for (const Operand& operand : operands) {
        shape = broadcastShape(shape, operand.view.shape);
    }
    std::vector<Numbers> inputs;
    for (const Operand& operand : operands) {
        inputs.push_back(call.net.values(call.net.broadcast(operand.view, shape)));
    }
    Numbers result(inputs[0].size());
    Numbers arguments(inputs.size());
    for (std::size_t i = 0; i < result.size(); ++i) {
        std::ranges::transform(inputs, arguments.begin(),
                               [&](const Numbers& all) { return all[i]; });
        result[i] = function(arguments);
    }
    return {call.net.constant(shape, std::move(result)), kind, operands[0].batch};
}

bool allKnown(const Call& call) {
    return std::ranges::all_of(call.all(),
                               [&](const Operand& x) { return call.net.known(x.view); });
}

/// The layer gives 1 or 0. `sign` is that of a - b for which it gives 1.
Operand compared(const Call& call, const Operand& a, const Operand& b, int sign) {
    if (call.net.known(a.view) && call.net.known(b.view)) {
        return folded(call, {a, b}, Kind::Flag, [&](const Numbers& x) {
            return sign == 0 ? x[0] == x[1] : sign > 0 ? x[0] > x[1] : x[0] < x[1];
        });
    }
    // Keras asks whether indices are negative, which those of an embedding never are.
    if (sign < 0 && a.kind == Kind::Integer && call.net.sourceOf(a.view).is("input") &&
        call.net.literal(b.view) == 0.0) {
        const Operand no = call.constant({}, {0}, Kind::Flag);
        return {call.net.broadcast(no.view, a.view.shape), Kind::Flag, a.batch};
    }
    const char* test = sign == 0 ? "equal" : sign > 0 ? "greater" : "less";
    Operand result =
        unary(call, arithmetic(call, "subtract", a, b), "compare", Value::Table{{"test", test}});
    result.kind = Kind::Flag;
    return result;
}

Operand negated(const Call& call, const Operand& flag) {
    return scaled(call, flag, -1, 1);
}

Operand castTo(const Call& call, std::optional<Kind> kind) {
    Operand x = call[0];
    if (!kind) {
        fail({}, "it converts to a type that is not a plain number");
    }
    if (*kind == Kind::Flag && x.kind != Kind::Flag) {
        return negated(call, compared(call, x, call.scalar(0), 0));
    }
    // Fields hold indices as floats, so there is nothing to cut off.
    if (*kind == Kind::Integer && x.kind == Kind::Real && !call.net.sourceOf(x.view).is("input")) {
        return folded(call, {x}, *kind, [](const Numbers& value) { return std::trunc(value[0]); });
    }
    x.kind = *kind;
    return x;
}

Operands convertWhere(const Call& call) {
    Operands operands = call.all();
    call.align(operands);
    const Operand& flag = operands.at(0);
    const Shape shape = broadcastShape(
        flag.view.shape, broadcastShape(operands.at(1).view.shape, operands.at(2).view.shape));
    const auto spread = [&](const Operand& x) { return x.with(call.net.broadcast(x.view, shape)); };
    if (const std::optional<double> always = call.net.literal(flag.view)) {
        return {spread(operands[*always != 0 ? 1 : 2])};
    }
    if (allKnown(call)) {
        return {folded(call, operands, call[1].kind,
                       [](const Numbers& x) { return x[0] != 0 ? x[1] : x[2]; })};
    }
    const Operand flags[] = {flag, negated(call, flag)};
    for (const int side : {0, 1}) {
        // A mask before a softmax. Adding it is as good, and infinity times zero would not be.
        if (call.net.literal(operands[1 + side].view).value_or(0) <= -1e9) {
            return {spread(
                arithmetic(call, "add", operands[2 - side], scaled(call, flags[side], -1e30)))};
        }
    }
    return {arithmetic(call, "add", arithmetic(call, "multiply", operands[1], flags[0]),
                       arithmetic(call, "multiply", operands[2], flags[1]))};
}

Operands convertMod(const Call& call) {
    const bool likeC = call.integer("fmod", 0) != 0;
    return {folded(call, {call[0], call[1]}, call[0].kind, [&](const Numbers& x) {
        return likeC ? std::fmod(x[0], x[1]) : x[0] - std::floor(x[0] / x[1]) * x[1];
    })};
}

Operands convertDiv(const Call& call) {
    if (call[0].kind == Kind::Real) {
        return {arithmetic(call, "divide", call[0], call[1])};
    }
    return {folded(call, {call[0], call[1]}, Kind::Integer,
                   [](const Numbers& x) { return std::trunc(x[0] / x[1]); })};
}

Operands convertPow(const Call& call) {
    const std::optional<double> exponent = call.net.literal(call[1].view);
    if (exponent && call[1].view.size() == 1) {
        return {*exponent == 2
                    ? unary(call, call[0], "square")
                    : unary(call, call[0], "power", Value::Table{{"exponent", tidied(*exponent)}})};
    }
    return {folded(call, {call[0], call[1]}, call[0].kind,
                   [](const Numbers& x) { return std::pow(x[0], x[1]); })};
}

/// Max for a sign of 1, and Min for -1.
template <int kSign>
Operands convertExtreme(const Call& call) {
    if (allKnown(call)) {
        return {folded(call, call.all(), call[0].kind, [](const Numbers& x) {
            return kSign > 0 ? std::ranges::max(x) : std::ranges::min(x);
        })};
    }
    Operand result = call[0];
    for (std::size_t i = 1; i < call.inputs.size(); ++i) {
        Operand other = call[i];
        if (call.net.known(result.view)) {
            std::swap(result, other);
        }
        const std::optional<double> bound = call.net.literal(other.view);
        if (bound && other.view.size() == 1 && other.rank() <= result.rank()) {
            result = unary(call, result, "clamp",
                           Value::Table{{kSign > 0 ? "min" : "max", tidied(*bound)}});
        } else {
            const Operand lead = scaled(call, arithmetic(call, "subtract", other, result), kSign);
            result =
                arithmetic(call, kSign > 0 ? "add" : "subtract", result, unary(call, lead, "relu"));
        }
    }
    return {result};
}

template <double (*kFunction)(double)>
Operands convertRounding(const Call& call) {
    return {
        folded(call, {call[0]}, call[0].kind, [](const Numbers& x) { return kFunction(x[0]); })};
}

} // namespace

void addConstantOperators(Converters& to) {
    to["Constant"] = convertConstant;
    to["ConstantOfShape"] = convertConstantOfShape;
    to["Shape"] = convertShape;
    to["Size"] = convertSize;
    to["Range"] = convertRange;
    to["Trilu"] = convertTrilu;
    to["Where"] = convertWhere;
    to["Mod"] = convertMod;
    to["Div"] = convertDiv;
    to["Pow"] = convertPow;
    to["Max"] = convertExtreme<1>;
    to["Min"] = convertExtreme<-1>;
    to["Floor"] = convertRounding<std::floor>;
    to["Ceil"] = convertRounding<std::ceil>;
    to["Cast"] = [](const Call& c) {
        return Operands{castTo(c, kindOfElement(c.integer("to", 0)))};
    };
    to["CastLike"] = [](const Call& c) { return Operands{castTo(c, c[1].kind)}; };
    to["Equal"] = [](const Call& c) { return Operands{compared(c, c[0], c[1], 0)}; };
    to["Less"] = [](const Call& c) { return Operands{compared(c, c[0], c[1], -1)}; };
    to["Greater"] = [](const Call& c) { return Operands{compared(c, c[0], c[1], 1)}; };
    to["LessOrEqual"] = [](const Call& c) {
        return Operands{negated(c, compared(c, c[0], c[1], 1))};
    };
    to["GreaterOrEqual"] = [](const Call& c) {
        return Operands{negated(c, compared(c, c[0], c[1], -1))};
    };
    to["Not"] = [](const Call& c) { return Operands{negated(c, c[0])}; };
    to["And"] = [](const Call& c) { return Operands{arithmetic(c, "multiply", c[0], c[1])}; };
    to["Or"] = [](const Call& c) {
        return Operands{negated(c, arithmetic(c, "multiply", negated(c, c[0]), negated(c, c[1])))};
    };
    // A run stops at the first value that is not a number, so a guard against them never acts.
    to["IsNaN"] = [](const Call& c) {
        const View no = c.net.broadcast(c.scalar(0).view, c[0].view.shape);
        return Operands{{no, Kind::Flag, c[0].batch}};
    };
}

} // namespace thaw::importer
