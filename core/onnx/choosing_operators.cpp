// Operators that compare, choose or round, element by element.
#include "core/onnx/call.h"

#include <algorithm>
#include <cmath>

namespace thaw::importer {
namespace {

/// Constants are worked out in doubles. Where a last digit decides, it must be the source's.
Operand asFloats(const Call& call, const Operand& x) {
    if (!isReal(x.kind) || !call.net.fixed(x.view)) {
        return x;
    }
    const View once = call.net.unrepeated(x.view, x.rank());
    Numbers values = call.net.values(once);
    std::ranges::transform(values, values.begin(), [](double v) { return static_cast<float>(v); });
    return x.with(
        call.net.broadcast(call.net.constant(once.shape, std::move(values)), x.view.shape));
}

Operand asFlags(Operand x) {
    x.kind = Kind::Flag;
    return x;
}

/// Notes a node that may hold a size against a bound.
void noteSizes(const Call& call) {
    call.net.weighsSizes |= std::ranges::all_of(call.inputs, [&](const Operand* x) {
        return x == nullptr || (x->view.size() == 1 && call.net.fixed(x->view));
    });
}

Operands convertComparison(const Call& call) {
    static const std::map<std::string, std::string> kTests = {{"Equal", "equal"},
                                                              {"Less", "less"},
                                                              {"Greater", "greater"},
                                                              {"LessOrEqual", "less_equal"},
                                                              {"GreaterOrEqual", "greater_equal"}};
    Operand result = compared(call, kTests.at(call.node.op), call[0], call[1]);
    noteSizes(call);
    return {std::move(result)};
}

Operand joinedFlags(const Call& call, const char* test) {
    Operands both{call[0], call[1]};
    call.align(both);
    const Shape shape = broadcastShape(both[0].view.shape, both[1].view.shape);
    const double neutral = std::string_view(test) == "and" ? 1 : 0;
    for (const int side : {0, 1}) {
        if (call.net.literal(both[side].view) == neutral) {
            return both[1 - side].with(call.net.broadcast(both[1 - side].view, shape));
        }
    }
    return combined(call, "logic", both, Value::Table{{"test", test}});
}

Operands convertIsInf(const Call& call) {
    const bool above = call.integer("detect_positive", 1) != 0;
    const bool below = call.integer("detect_negative", 1) != 0;
    const Operand x = above && below ? unary(call, call[0], "abs") : call[0];
    return {compared(call, "equal", x, call.scalar(above ? HUGE_VAL : below ? -HUGE_VAL : NAN))};
}

Operands convertCast(const Call& call) {
    call.ignore({"saturate", "round_mode"}); // Both are for floats of 8 bits.
    const std::optional<Kind> kind =
        call.node.op == "Cast" ? kindOfElement(call.integer("to", 0)) : call[1].kind;
    if (!kind) {
        fail({}, "it converts to a type that is not a plain number");
    }
    Operand x = call[0];
    if (*kind == x.kind || *kind == Kind::Real || x.kind == Kind::Flag ||
        (*kind == Kind::Integer && !isReal(x.kind))) {
        x.kind = *kind;
        return {x};
    }
    return {*kind == Kind::Flag ? compared(call, "not_equal", x, call.scalar(0))
                                : narrowed(call, x, *kind)};
}

Operands convertRounding(const Call& call) {
    const std::string& op = call.node.op;
    return {unary(call, asFloats(call, call[0]), "round",
                  op == "Round" ? Value() : Value::Table{{"mode", op == "Floor" ? "down" : "up"}})};
}

Operands convertExtreme(const Call& call) {
    Operand result = call[0];
    for (std::size_t i = 1; i < call.inputs.size(); ++i) {
        result = combined(call, call.node.op == "Max" ? "maximum" : "minimum", {result, call[i]});
    }
    noteSizes(call);
    return {result};
}

Operands convertClip(const Call& call) {
    const auto bound = [&](const char* name, std::size_t input, double none) {
        return call.has(input) ? call[input] : call.scalar(call.number(name, none));
    };
    const Operand low = bound("min", 1, -HUGE_VAL);
    const Operand high = bound("max", 2, HUGE_VAL);
    Operand x = call[0];
    noteSizes(call);
    const double least = call.net.literal(low.view).value_or(NAN);
    const double most = call.net.literal(high.view).value_or(NAN);
    const auto plain = [](double v) { return std::isinf(v) || std::abs(v) < kLargestSetting; };
    if (!(least < most && plain(least) && plain(most))) {
        x = least == -HUGE_VAL ? x : chosen(call, compared(call, "less", x, low), low, x);
        return {most == HUGE_VAL ? x : chosen(call, compared(call, "greater", x, high), high, x)};
    }
    // On a bound, hardtanh and relu6 pass no gradient, and clamp does.
    const bool hard = call.node.torchCall.empty()
                          ? (least == 0 && most == 6) || (least == -1 && most == 1)
                          : call.node.torchCall.find("aten.clamp") == std::string::npos;
    if (hard && least == 0 && most == 6) {
        return {unary(call, x, "relu6")};
    }
    Value settings;
    for (const auto& [key, value] : {std::pair("min", least), std::pair("max", most)}) {
        if (std::isfinite(value)) {
            settings.set(key, call.net.fixed(x.view) ? value : tidied(value));
        }
    }
    if (settings.asTable().empty()) {
        return {x};
    }
    if (!hard) {
        settings.set("inclusive", true);
    }
    return {unary(call, x, "clamp", settings)};
}

/// PyTorch's attention asks whether a softmax is NaN, to give zeros for a row that is all masked.
std::optional<View> asSafeSoftmax(Net& net, const View& flag, const View& yes, const View& no) {
    const Node& test = net.sourceOf(flag);
    if (!net.sourceOf(no).is("softmax") || !net.isWhole(no) || net.literal(yes) != 0.0 ||
        !test.is("compare") || test.settings.at("test") != Value("nan") || !net.isWhole(flag) ||
        flag.shape != no.shape || !test.inputs[0].sameElements(no)) {
        return std::nullopt;
    }
    Node safe = net.sourceOf(no);
    safe.settings.set("safe", true);
    return net.add(std::move(safe)).reshaped(no.shape);
}

Operands convertTrilu(const Call& call) {
    const Operand& x = call[0];
    const Index columns = x.view.shape[axisIn(-1, x.rank())];
    const Index rows = x.view.shape[axisIn(-2, x.rank())];
    call.requireWithinExample(x, x.rank() - 1);
    call.requireWithinExample(x, x.rank() - 2);
    const Index diagonal = call.has(1) ? call.integers(1).at(0) : 0;
    const Index side = call.integer("upper", 1) != 0 ? 1 : -1;
    Numbers kept = call.net.values(call.net.broadcast(call.scalar(1).view, {rows, columns}));
    for (Index i = 0; i < std::ssize(kept); ++i) {
        kept[i] = side * (i % columns - i / columns - diagonal) < 0 ? 0 : 1;
    }
    return {chosen(call, call.constant({rows, columns}, std::move(kept)), x,
                   call.constant({}, {0}, x.kind))};
}

} // namespace

Operand compared(const Call& call, const std::string& test, const Operand& a, const Operand& b) {
    Operands operands{asFloats(call, a), asFloats(call, b)};
    if (call.net.literal(b.view) == 0.0 && b.view.size() == 1 && b.rank() <= a.rank()) {
        operands.pop_back();
    }
    return asFlags(combined(call, "compare", operands, Value::Table{{"test", test}}));
}

Operand chosen(const Call& call, const Operand& flag, const Operand& yes, const Operand& no) {
    Operands all{flag, yes, no};
    call.align(all);
    const Shape shape =
        broadcastShape(all[0].view.shape, broadcastShape(all[1].view.shape, all[2].view.shape));
    const auto spread = [&](const View& view) {
        return all[2].with(call.net.broadcast(view, shape));
    };
    if (const std::optional<double> always = call.net.literal(all[0].view)) {
        return spread(all[*always != 0 ? 1 : 2].view);
    }
    const std::optional<View> safe = asSafeSoftmax(call.net, all[0].view, all[1].view, all[2].view);
    return safe ? spread(*safe) : combined(call, "where", all);
}

Operand narrowed(const Call& call, const Operand& x, Kind kind) {
    static const std::map<Kind, const char*> kTypes = {
        {Kind::Half, "float16"}, {Kind::BrainFloat, "bfloat16"}, {Kind::Integer, "integer"},
        {Kind::Int8, "int8"},    {Kind::UInt8, "uint8"},         {Kind::Int16, "int16"},
        {Kind::UInt16, "uint16"}};
    Operand result = unary(call, asFloats(call, x), "cast", Value::Table{{"to", kTypes.at(kind)}});
    result.kind = kind;
    return result;
}

void addChoosingOperators(Converters& to) {
    to["Equal"] = to["Less"] = to["Greater"] = convertComparison;
    to["LessOrEqual"] = to["GreaterOrEqual"] = convertComparison;
    to["Not"] = [](const Call& c) { return Operands{compared(c, "equal", c[0], c.scalar(0))}; };
    to["IsNaN"] = [](const Call& c) { return Operands{compared(c, "nan", c[0], c.scalar(0))}; };
    to["IsInf"] = convertIsInf;
    to["And"] = [](const Call& c) { return Operands{joinedFlags(c, "and")}; };
    to["Or"] = [](const Call& c) { return Operands{joinedFlags(c, "or")}; };
    to["Xor"] = [](const Call& c) { return Operands{joinedFlags(c, "xor")}; };
    to["Where"] = [](const Call& c) { return Operands{chosen(c, c[0], c[1], c[2])}; };
    to["Max"] = to["Min"] = convertExtreme;
    to["Clip"] = convertClip;
    to["Trilu"] = convertTrilu;
    to["Cast"] = to["CastLike"] = convertCast;
    to["Round"] = to["Floor"] = to["Ceil"] = convertRounding;
}

} // namespace thaw::importer
