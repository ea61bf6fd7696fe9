// Operators that work element by element.
#include "core/onnx/call.h"
#include "core/onnx/source_names.h"

#include <algorithm>
#include <cmath>

namespace thaw::importer {
namespace {

/// The run of `x` along which `vector` varies, if it does so along one axis only.
std::optional<Run> runAlong(const View& x, const View& vector) {
    const std::optional<std::vector<Runs>> axes = x.runsByAxis();
    const auto axis = std::ranges::find(vector.shape, vector.size()) - vector.shape.begin();
    if (vector.size() == 1) {
        return Run{};
    }
    if (!axes || axis == vector.rank() || (*axes)[axis].size() != 1) {
        return std::nullopt;
    }
    return (*axes)[axis][0];
}

/// Whether a vector could be a layer's `key`, going by where it comes from.
bool mayServeAs(const Net& net, const View& vector, std::string_view key) {
    const Node& source = net.sourceOf(vector);
    if (!net.known(vector) || (source.name.empty() && net.literal(vector))) {
        return false;
    }
    return std::ranges::none_of(source.origins, [&](int id) {
        return isAuthorsName(net[id].name) && net[id].name.find(key) == std::string::npos;
    });
}

/// A copy of the layer behind `x` that has `vector` as its bias, if it is such a layer.
std::optional<View> withBias(Net& net, const View& x, const View& vector) {
    Node layer = net.sourceOf(x);
    const bool last = layer.is("dense") || layer.is("layer_norm");
    const bool first = layer.type.starts_with("conv") || layer.is("group_norm");
    if (!(last || first) || !layer.weight("weight") || layer.weight("bias") ||
        !mayServeAs(net, vector, "bias")) {
        return std::nullopt;
    }
    const Index count = last ? layer.shape.back() : layer.shape.front();
    const Run channel{count, count == 1 ? 0 : last ? 1 : elementCount(layer.shape) / count};
    if (runAlong(x, vector) != channel || x.size() != elementCount(layer.shape)) {
        return std::nullopt;
    }
    layer.weights["bias"] = net.weight(vector.reshaped({count}), "bias");
    layer.values = nullptr;
    return View{net.add(std::move(layer)).source, x.offset, x.runs, x.shape};
}

/// The layer or group norm that a bare normalisation makes with `vector` as its weight.
std::optional<View> withGain(Net& net, const View& x, const View& vector) {
    Node layer = net.sourceOf(x);
    if (!layer.is("group_norm") || !layer.weights.empty() || !net.isWhole(x) ||
        !mayServeAs(net, vector, "weight")) {
        return std::nullopt;
    }
    const Index count = vector.size();
    const Index groups = layer.integer("groups");
    const std::optional<Run> run = runAlong(x, vector);
    const View input = layer.inputs[0].reshaped(x.shape);
    if (run == Run{x.size() / groups, 1} && x.shape.back() == count) {
        layer.type = "layer_norm";
        layer.settings.erase("groups");
        layer.inputs = {net.asRows(input)};
    } else if (run == Run{count, x.size() / count} && count % groups == 0) {
        layer.inputs = {input.reshaped({std::ranges::find(x.shape, count), x.shape.end()})};
    } else {
        return std::nullopt;
    }
    layer.shape = layer.inputs[0].shape;
    layer.weights["weight"] = net.weight(vector.reshaped({count}), "weight");
    return net.add(std::move(layer)).reshaped(x.shape);
}

/// The input of the layer that `view` is all of, if that layer has this type.
std::optional<View> inputOf(const Net& net, std::optional<View> view, std::string_view type) {
    const bool found = view && net.isWhole(*view) && net.sourceOf(*view).is(type);
    return found ? std::optional(net.sourceOf(*view).inputs[0]) : std::nullopt;
}

/// Recognises (x - mean(x)) / sqrt(mean((x - mean(x))^2) + eps), as opsets before 17 write it.
std::optional<Operand> asNormalization(const Call& call, const Operand& top, const View& bottom) {
    const Net& net = call.net;
    const auto rowsBehind = [&](const std::optional<View>& mean) -> std::optional<View> {
        const std::optional<View> rows = inputOf(net, mean, "mean");
        const bool alongRows = rows && net.sourceOf(*mean).integer("axis") == rows->rank() &&
                               rows->shape.back() == top.view.shape.back();
        return alongRows ? rows : std::nullopt;
    };
    const std::optional<View> x = inputOf(net, top.view, "subtract");
    const std::optional<View> shifted = inputOf(net, bottom, "sqrt");
    if (!x || top.rank() == 0 || bottom.shape.back() != 1 || x->size() != top.view.size()) {
        return std::nullopt;
    }
    const auto centred = inputOf(net, rowsBehind(inputOf(net, shifted, "scale")), "square");
    const View& mean = net.sourceOf(top.view).inputs[1];
    const std::optional<View> averaged = rowsBehind(mean);
    if (!centred || !centred->sameElements(top.view) || !averaged || !averaged->sameElements(*x) ||
        mean.shape.back() != 1 || net.sourceOf(*shifted).settings.find("factor") != nullptr) {
        return std::nullopt;
    }
    return normalized(call, top.with(x->reshaped(top.view.shape)), top.rank() - 1,
                      net.sourceOf(*shifted).number("offset"));
}

/// One of the operands is a plain number: the result needs a `scale` at most.
std::optional<Operand> withNumber(const Call& call, const std::string& type, const Operand& a,
                                  const Operand& b) {
    const std::optional<double> right = call.net.literal(b.view);
    const std::optional<double> number = right ? right : call.net.literal(a.view);
    const Operand& x = right ? a : b;
    if (!number || (call.net.known(x.view) && call.net.sourceOf(x.view).origins.empty())) {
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
    return right ? std::optional(scaled(call, x, 1 / *number)) : std::nullopt;
}

View elementwise(Net& net, Node node, const Shape& shape) {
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
    return frame.leave(net.add(std::move(node)));
}

Operands convertClip(const Call& call) {
    const double least = call.numbers("min", 1).value_or(Numbers{-HUGE_VAL}).at(0);
    const double most = call.numbers("max", 2).value_or(Numbers{HUGE_VAL}).at(0);
    if (least == 0 && (most == 6 || most > 1e38)) {
        return {unary(call, call[0], most == 6 ? "relu6" : "relu")};
    }
    Value settings;
    if (least > -1e38) {
        settings.set("min", tidied(least));
    }
    if (most < 1e38) {
        settings.set("max", tidied(most));
    }
    return {settings.asTable().empty() ? call[0] : unary(call, call[0], "clamp", settings)};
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
    if (call.net.known(slope) && x.rank() >= 2 && x.shape[0] == 1 &&
        (slope.size() == 1 || (slope.size() == x.shape[1] && slope.size() == slope.shape[1]))) {
        const View input = x.reshaped(exampleShape(x.shape));
        Node node{"prelu", {input}, input.shape, Value::Table{{"shared", slope.size() == 1}}};
        node.weights["weight"] = call.net.weight(slope.reshaped({slope.size()}), "weight");
        return {both[0].with(call.net.add(std::move(node)).reshaped(x.shape))};
    }
    const Operand below = unary(call, both[0], "clamp", Value::Table{{"max", 0}});
    return {arithmetic(call, "add", unary(call, both[0], "relu"),
                       arithmetic(call, "multiply", below, both[1]))};
}

Operands convertDropout(const Call& call) {
    const double rate = tidied(call.numbers("ratio", 1).value_or(Numbers{0.5}).at(0));
    return {rate > 0 && rate < 1 && !call.net.known(call[0].view)
                ? unary(call, call[0], "dropout", Value::Table{{"rate", rate}})
                : call[0],
            {.lacking = "the mask of a dropout"}};
}

Operand summed(const Call& call) {
    Operand total = call[0];
    for (std::size_t i = 1; i < call.inputs.size(); ++i) {
        total = arithmetic(call, "add", total, call[i]);
    }
    return total;
}

const std::map<std::string, std::string>& plainFunctions() {
    static const std::map<std::string, std::string> kTypes = {{"Abs", "abs"},
                                                              {"Cos", "cos"},
                                                              {"Erf", "erf"},
                                                              {"Exp", "exp"},
                                                              {"Log", "log"},
                                                              {"Relu", "relu"},
                                                              {"Sigmoid", "sigmoid"},
                                                              {"Sin", "sin"},
                                                              {"Sqrt", "sqrt"},
                                                              {"Tanh", "tanh"},
                                                              {"Round", "round"},
                                                              {"Softplus", "softplus"},
                                                              {"HardSwish", "hard_swish"}};
    return kTypes;
}

} // namespace

Operand unary(const Call& call, const Operand& x, const std::string& type, Value settings) {
    return x.with(elementwise(call.net, {type, {x.view}, {}, std::move(settings)}, x.view.shape));
}

Operand scaled(const Call& call, const Operand& x, double factor, double offset) {
    if (factor == 0) {
        return x.with(call.net.broadcast(call.scalar(offset).view, x.view.shape));
    }
    // Layers work in floats, but constants that are folded keep all their digits.
    const auto written = [&](double number) {
        return call.net.known(x.view) ? number : tidied(std::clamp(number, -1e30, 1e30));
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
    return both[0].with(elementwise(call.net, {type, {both[0].view, both[1].view}}, shape));
}

void addArithmeticOperators(Converters& to) {
    for (const auto& function : plainFunctions()) {
        to[function.first] = [](const Call& c) {
            return Operands{unary(c, c[0], plainFunctions().at(c.node.op))};
        };
    }
    to["Add"] = to["Sum"] = [](const Call& c) { return Operands{summed(c)}; };
    to["Mean"] = [](const Call& c) {
        return Operands{scaled(c, summed(c), 1.0 / static_cast<double>(c.inputs.size()))};
    };
    to["Sub"] = [](const Call& c) { return Operands{arithmetic(c, "subtract", c[0], c[1])}; };
    to["Mul"] = [](const Call& c) { return Operands{arithmetic(c, "multiply", c[0], c[1])}; };
    to["Neg"] = [](const Call& c) { return Operands{scaled(c, c[0], -1)}; };
    to["Reciprocal"] = [](const Call& c) {
        return Operands{unary(c, c[0], "power", Value::Table{{"exponent", -1}})};
    };
    to["LeakyRelu"] = [](const Call& c) {
        return Operands{
            unary(c, c[0], "leaky_relu", Value::Table{{"slope", c.number("alpha", 0.01)}})};
    };
    to["Gelu"] = [](const Call& c) {
        return Operands{unary(c, c[0], c.text("approximate", "") == "tanh" ? "gelu_tanh" : "gelu")};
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
    to["Clip"] = convertClip;
    to["HardSigmoid"] = convertHardSigmoid;
    to["PRelu"] = convertPRelu;
    to["Dropout"] = convertDropout;
}

} // namespace thaw::importer
