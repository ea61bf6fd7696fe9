// Operators that work element by element.
#include "core/onnx/absorbing.h"

#include <algorithm>
#include <cmath>

namespace thaw::importer {
namespace {

/// One of the operands is a plain number: the result needs a `scale` at most.
std::optional<Operand> withNumber(const Call& call, const std::string& type, const Operand& a,
                                  const Operand& b) {
    const std::optional<double> right = call.net.literal(b.view);
    const std::optional<double> number = right ? right : call.net.literal(a.view);
    const Operand& x = right ? a : b;
    if (!number || !(std::abs(*number) < kLargestSetting) || call.net.fixed(x.view)) {
        return std::nullopt;
    }
    if (type == "add") {
        return scaled(call, x, 1, *number);
    }
    if (type == "subtract") {
        return right ? scaled(call, x, 1, -*number) : scaled(call, x, -1, *number);
    }
    if (type == "multiply") {
        return scaled(call, x, *number);
    }
    if (!right || *number == 0) {
        return std::nullopt;
    }
    // Multiplying by the inverse would put a whole quotient just below its value.
    return *number == 1 ? x : unary(call, x, "scale", Value::Table{{"divisor", tidied(*number)}});
}

/// What only repeats itself along an axis is worked out once.
View elementwise(Net& net, Node node) {
    Shape full;
    Shape shape;
    for (View& input : node.inputs) {
        full = broadcastShape(full, input.shape);
        input = net.unrepeated(input, input.rank());
        shape = broadcastShape(shape, input.shape);
    }
    const auto worth = [&](const View& view) {
        return (view.shape == shape ? 2 : 0) + (net.known(view) ? 0 : 1);
    };
    const View lead = *std::ranges::max_element(node.inputs, {}, worth);
    const Frame frame(net, lead, shape);
    const View entered = frame.enter(lead);
    const bool alike = std::ranges::all_of(node.inputs, [&](auto& x) { return x.shape == shape; });
    // Keeping the source's own shape saves a reshape, and leaves its sizes free to change.
    const bool own = alike && net.isWhole(entered) && !net.known(entered);
    node.shape = own ? net.sourceOf(entered).shape : frame.shape();
    for (View& input : node.inputs) {
        input = own ? frame.enter(input).reshaped(node.shape) : frame.enter(input);
    }
    View result = net.add(std::move(node));
    if (net.fixed(result) && !net.sourceOf(result).inputs.empty()) {
        result = net.constant(result.shape, net.values(result));
    }
    return net.broadcast(frame.leave(result), full);
}

Operands convertHardSigmoid(const Call& call) {
    const double slope = call.number("alpha", 0.2);
    const double offset = call.number("beta", 0.5);
    if (std::abs(slope - 1.0 / 6) < 1e-6 && offset == 0.5) {
        return {unary(call, call[0], "hard_sigmoid")};
    }
    return {unary(call, scaled(call, call[0], slope, offset), "clamp",
                  Value::Table{{"min", 0}, {"max", 1}})};
}

Operand exponentialUnit(const Call& call, const Operand& x, double alpha) {
    return unary(call, x, "elu", alpha == 1 ? Value() : Value::Table{{"alpha", alpha}});
}

Operands convertPRelu(const Call& call) {
    Operands both{call[0], call[1]};
    call.align(both);
    const View& x = both[0].view;
    const View& slope = both[1].view;
    const WeightPointer weight = servingAs(call.net, slope, ".weight");
    if (weight && x.rank() >= 2 && x.shape[0] == 1 &&
        (slope.size() == 1 || (slope.size() == x.shape[1] && slope.size() == slope.shape[1]))) {
        const View input = x.reshaped(exampleShape(x.shape));
        Node node{"prelu", {input}, input.shape, Value::Table{{"shared", slope.size() == 1}}};
        node.weights["weight"] = weight;
        return {both[0].with(call.net.add(std::move(node)).reshaped(x.shape))};
    }
    return {chosen(call, compared(call, "greater", both[0], call.scalar(0)), both[0],
                   arithmetic(call, "multiply", both[0], both[1]))};
}

Operands convertDropout(const Call& call) {
    const double rate = tidied(call.numbers("ratio", 1).value_or(Numbers{0.5}).at(0));
    // Before opset 12 a node does not say whether it is on.
    const bool on = call.opset < 12 ? call.integer("is_test", 0) == 0
                                    : call.has(2) && call.integers(2).at(0) != 0;
    const Operand& x = call[0];
    if (!on || rate == 0) {
        call.ignore({"seed"}); // No layer can draw the numbers that a seed of ONNX stands for.
        return {x, {.lacking = "the mask of a dropout"}};
    }
    if (call.net.known(x.view)) {
        fail({}, "it drops weights, and layers only drop what each example gives");
    }
    if (call.opset >= 12) {
        call.warn(kTrainingMode);
    }
    const Shape& own = call.net.sourceOf(x.view).shape;
    const View input = call.net.isWhole(x.view) ? x.view.reshaped(own) : x.view;
    const View dropped =
        call.net.add({"dropout", {input}, input.shape, Value::Table{{"rate", rate}}});
    return {x.with(dropped.reshaped(x.view.shape)), {.lacking = "the mask of a dropout"}};
}

/// Whole numbers of 8 or 16 bits wrap around.
Operands wrapped(const Call& call, const Operand& x) {
    const Kind kind = call[0].kind;
    return {isReal(kind) || kind == Kind::Integer ? x : narrowed(call, x, kind)};
}

Operands convertDiv(const Call& call) {
    const Operand quotient = arithmetic(call, "divide", call[0], call[1]);
    return {isReal(call[0].kind) ? quotient : narrowed(call, quotient, call[0].kind)};
}

Operands convertPow(const Call& call) {
    Operands both{call[0], call[1]};
    const std::optional<double> exponent = call.net.literal(both[1].view);
    Operand result;
    if (exponent && std::abs(*exponent) < kLargestSetting && both[1].view.size() == 1) {
        call.align(both);
        result = *exponent == 2
                     ? unary(call, both[0], "square")
                     : unary(call, both[0], "power", Value::Table{{"exponent", tidied(*exponent)}});
    } else {
        result = combined(call, "raise", both);
    }
    result.kind = both[0].kind;
    return {isReal(result.kind) ? result : narrowed(call, result, result.kind)};
}

/// Layers hold whole numbers as floats.
void requireExact(const Call& call, const Operands& operands) {
    const auto fixed = [&](const Operand& x) { return call.net.fixed(x.view); };
    const auto large = [](double x) { return std::abs(x) > kLargestExactIndex; };
    for (const Operand& x : std::ranges::all_of(operands, fixed) ? Operands() : operands) {
        if (!isReal(x.kind) && fixed(x) && std::ranges::any_of(call.net.values(x.view), large)) {
            fail({}, "it works on whole numbers past {}, which float32 does not hold exactly",
                 kLargestExactIndex);
        }
    }
}

Operand summed(const Call& call) {
    Operand total = call[0];
    for (std::size_t i = 1; i < call.inputs.size(); ++i) {
        total = arithmetic(call, "add", total, call[i]);
    }
    return total;
}

const std::map<std::string, std::string>& plainFunctions() {
    static const std::map<std::string, std::string> kTypes = {
        {"Abs", "abs"},   {"Cos", "cos"},   {"Erf", "erf"},           {"Exp", "exp"},
        {"Log", "log"},   {"Relu", "relu"}, {"Sigmoid", "sigmoid"},   {"Sin", "sin"},
        {"Sqrt", "sqrt"}, {"Tanh", "tanh"}, {"Softplus", "softplus"}, {"HardSwish", "hard_swish"}};
    return kTypes;
}

} // namespace

Operand unary(const Call& call, const Operand& x, const std::string& type, Value settings) {
    return x.with(elementwise(call.net, {type, {x.view}, {}, std::move(settings)}));
}

Operand combined(const Call& call, const std::string& type, Operands operands, Value settings) {
    call.align(operands);
    Node node{type, {}, {}, std::move(settings)};
    for (const Operand& operand : operands) {
        node.inputs.push_back(operand.view);
    }
    return operands.back().with(elementwise(call.net, std::move(node)));
}

Operand scaled(const Call& call, const Operand& x, double factor, double offset) {
    // Layers work in floats, but constants that are folded keep all their digits.
    const auto written = [&](double number) {
        return call.net.fixed(x.view) ? number : tidied(number);
    };
    Value settings;
    if (factor != 1) {
        settings.set("factor", written(factor));
    }
    if (offset != 0) {
        settings.set("offset", written(offset));
    }
    return settings.asTable().empty() ? x : unary(call, x, "scale", settings);
}

Operand arithmetic(const Call& call, const std::string& type, const Operand& a, const Operand& b) {
    Operands both{a, b};
    requireExact(call, both);
    call.align(both);
    const Shape shape = broadcastShape(both[0].view.shape, both[1].view.shape);
    for (const int side : {0, 1}) {
        const View& x = both[side].view;
        if (x.shape == shape && x.size() > 0 && (type == "add" || type == "multiply")) {
            const auto absorb = type == "add" ? withBias : withGain;
            if (const std::optional<View> layer = absorb(call.net, x, both[1 - side].view)) {
                return both[side].with(*layer);
            }
        }
    }
    if (const std::optional<Operand> simple = withNumber(call, type, both[0], both[1])) {
        return simple->with(call.net.broadcast(simple->view, shape));
    }
    if (type == "divide" && both[0].view.shape == shape) {
        if (std::optional<Operand> norm = asNormalization(call, both[0], both[1].view)) {
            return *norm;
        }
    }
    return combined(call, type, both);
}

void addArithmeticOperators(Converters& to) {
    for (const auto& function : plainFunctions()) {
        to[function.first] = [](const Call& c) {
            return Operands{unary(c, c[0], plainFunctions().at(c.node.op))};
        };
    }
    to["Add"] = to["Sum"] = [](const Call& c) { return wrapped(c, summed(c)); };
    to["Mean"] = [](const Call& c) {
        return Operands{scaled(c, summed(c), 1.0 / static_cast<double>(c.inputs.size()))};
    };
    to["Sub"] = [](const Call& c) { return wrapped(c, arithmetic(c, "subtract", c[0], c[1])); };
    to["Mul"] = [](const Call& c) { return wrapped(c, arithmetic(c, "multiply", c[0], c[1])); };
    to["Div"] = convertDiv;
    to["Pow"] = convertPow;
    to["Neg"] = [](const Call& c) { return wrapped(c, scaled(c, c[0], -1)); };
    to["Reciprocal"] = [](const Call& c) {
        return Operands{unary(c, c[0], "power", Value::Table{{"exponent", -1}})};
    };
    to["LeakyRelu"] = [](const Call& c) {
        return Operands{
            unary(c, c[0], "leaky_relu", Value::Table{{"slope", c.number("alpha", 0.01)}})};
    };
    to["Gelu"] = [](const Call& c) {
        return Operands{unary(
            c, c[0], c.choice("approximate", {"none", "tanh"}) == "tanh" ? "gelu_tanh" : "gelu")};
    };
    to["Elu"] = [](const Call& c) {
        return Operands{exponentialUnit(c, c[0], c.number("alpha", 1))};
    };
    to["Selu"] = [](const Call& c) {
        return Operands{scaled(c, exponentialUnit(c, c[0], c.number("alpha", 1.6732632)),
                               c.number("gamma", 1.050701))};
    };
    to["Mish"] = [](const Call& c) {
        return Operands{
            arithmetic(c, "multiply", c[0], unary(c, unary(c, c[0], "softplus"), "tanh"))};
    };
    to["Softsign"] = [](const Call& c) {
        return Operands{arithmetic(c, "divide", c[0], scaled(c, unary(c, c[0], "abs"), 1, 1))};
    };
    to["HardSigmoid"] = convertHardSigmoid;
    to["PRelu"] = convertPRelu;
    to["Dropout"] = convertDropout;
}

} // namespace thaw::importer
