// The exports of layers without weights.
#include "core/onnx/layer_exports.h"

#include "core/engine/layers/sampling.h"
#include "core/onnx/view.h"

#include <cmath>
#include <numbers>

namespace thaw::exporter {
namespace {

const std::map<std::string, std::string>& sameOperators() {
    static const std::map<std::string, std::string> kOperators = {
        {"relu", "Relu"},         {"tanh", "Tanh"},  {"sigmoid", "Sigmoid"},
        {"softplus", "Softplus"}, {"exp", "Exp"},    {"hard_swish", "HardSwish"},
        {"log", "Log"},           {"sqrt", "Sqrt"},  {"abs", "Abs"},
        {"sin", "Sin"},           {"cos", "Cos"},    {"erf", "Erf"},
        {"subtract", "Sub"},      {"divide", "Div"}, {"maximum", "Max"},
        {"minimum", "Min"},       {"raise", "Pow"},  {"flatten", "Flatten"}};
    return kOperators;
}

std::string with(const Site& s, const char* op, const std::string& x, double number) {
    return s.graph.add(op, {x, s.graph.scalar(number)});
}

/// x (1 + `odd`) / 2.
std::string gated(const Site& s, const std::string& odd) {
    return with(s, "Mul", s.graph.add("Mul", {s.x(), with(s, "Add", odd, 1)}), 0.5);
}

void addFunctions(LayerExports& to) {
    for (const auto& entry : sameOperators()) {
        to[entry.first] = [](const Site& s) { return s.apply(sameOperators().at(s.setup.type())); };
    }
    to["identity"] = to["dropout"] = [](const Site& s) { return s.x(); };
    to["stop_gradient"] = [](const Site& s) {
        std::string y = s.apply("Identity");
        s.standsFor("detach");
        return y;
    };
    to["leaky_relu"] = [](const Site& s) {
        return s.apply("LeakyRelu", {{"alpha", s.setting("slope").asNumber()}});
    };
    to["elu"] = [](const Site& s) {
        return s.apply("Elu", {{"alpha", s.setting("alpha").asNumber()}});
    };
    to["hard_sigmoid"] = [](const Site& s) { return s.apply("HardSigmoid", {{"alpha", 1.0 / 6}}); };
    to["silu"] = [](const Site& s) { return s.graph.add("Mul", {s.x(), s.apply("Sigmoid")}); };
    to["gelu"] = [](const Site& s) {
        return gated(s, s.graph.add("Erf", {with(s, "Div", s.x(), std::numbers::sqrt2)}));
    };
    to["gelu_tanh"] = [](const Site& s) {
        const std::string inner =
            s.graph.add("Add", {s.x(), with(s, "Mul", with(s, "Pow", s.x(), 3), 0.044715)});
        return gated(s,
                     s.graph.add("Tanh", {with(s, "Mul", inner, std::sqrt(2 / std::numbers::pi))}));
    };
    to["square"] = [](const Site& s) { return with(s, "Pow", s.x(), 2); };
    to["power"] = [](const Site& s) {
        return with(s, "Pow", s.x(), s.setting("exponent").asNumber());
    };
    to["relu6"] = to["clamp"] = [](const Site& s) {
        const bool six = s.setup.type() == "relu6";
        std::string y =
            s.graph.add("Clip", {s.x(),
                                 s.graph.scalar(s.setup.has("min") ? s.setup.number("min")
                                                : six              ? 0
                                                                   : -HUGE_VAL),
                                 s.graph.scalar(s.setup.has("max") ? s.setup.number("max")
                                                : six              ? 6
                                                                   : HUGE_VAL)});
        s.standsFor(s.setup.flag("inclusive") ? "clamp" : "hardtanh");
        return y;
    };
    to["scale"] = [](const Site& s) {
        std::string y = s.x();
        for (const auto& [key, op] :
             {std::pair("factor", "Mul"), {"offset", "Add"}, {"divisor", "Div"}}) {
            y = s.setup.table().find(key) != nullptr ? with(s, op, y, s.setup.number(key)) : y;
        }
        return y;
    };
    to["add"] = to["multiply"] = [](const Site& s) {
        std::string y = s.x();
        for (std::size_t i = 1; i < s.inputs.size(); ++i) {
            y = s.graph.add(s.setup.type() == "add" ? "Add" : "Mul", {y, s.inputs[i]});
        }
        return y;
    };
}

std::string exportCompare(const Site& s) {
    static const std::map<std::string, std::string> kOperators = {
        {"greater", "Greater"}, {"greater_equal", "GreaterOrEqual"},
        {"less", "Less"},       {"less_equal", "LessOrEqual"},
        {"equal", "Equal"},     {"not_equal", "Equal"}};
    ExportGraph& g = s.graph;
    const std::string test = s.setting("test").asString();
    const bool two = s.inputs.size() == 2;
    if (test == "nan") {
        const std::string first = g.add("IsNaN", {s.x()});
        return g.cast(two ? g.add("Or", {first, g.add("IsNaN", {s.inputs[1]})}) : first, Float);
    }
    const std::string flags = g.add(kOperators.at(test), {s.x(), two ? s.inputs[1] : g.scalar(0)});
    return g.cast(test == "not_equal" ? g.add("Not", {flags}) : flags, Float);
}

void addChoices(LayerExports& to) {
    to["compare"] = exportCompare;
    to["logic"] = [](const Site& s) {
        const std::string test = s.setting("test").asString();
        const Names flags{s.graph.cast(s.x(), Bool), s.graph.cast(s.inputs[1], Bool)};
        return s.graph.cast(s.graph.add(test == "and"  ? "And"
                                        : test == "or" ? "Or"
                                                       : "Xor",
                                        flags),
                            Float);
    };
    to["where"] = [](const Site& s) {
        return s.graph.add("Where", {s.graph.cast(s.x(), Bool), s.inputs[1], s.inputs[2]});
    };
    to["round"] = [](const Site& s) {
        const std::string mode = s.setting("mode").asString();
        return s.apply(mode == "nearest" ? "Round" : mode == "down" ? "Floor" : "Ceil");
    };
    to["cast"] = [](const Site& s) {
        static const std::map<std::string, ElementType> kTypes = {
            {"integer", Int64}, {"int8", Int8},       {"uint8", UInt8},      {"int16", Int16},
            {"uint16", UInt16}, {"float16", Float16}, {"bfloat16", BFloat16}};
        const ElementType type = kTypes.at(s.setting("to").asString());
        // Only from one whole number to another is wrapping around defined.
        const std::string from = type < Int64 ? s.graph.cast(s.x(), Int64) : s.x();
        return s.graph.cast(s.graph.cast(from, type), Float);
    };
    to["argmax"] = [](const Site& s) {
        const Names both{s.apply("ArgMax", {{"axis", -1}}),
                         s.graph.integers(importer::ascending(s.output().back()))};
        return s.graph.cast(s.graph.add("Equal", both), Float);
    };
}

std::string exportReduction(const Site& s) {
    const Attribute keeps{"keepdims", std::ssize(s.output()) == s.rank()};
    if (s.setup.type() == "sum") {
        return s.graph.add("ReduceSum", {s.x(), s.graph.integers({s.axis()})}, {keeps});
    }
    return s.apply(s.setup.type() == "mean" ? "ReduceMean" : "ReduceMax",
                   {{"axes", Shape{s.axis()}}, keeps});
}

std::string exportMatmul(const Site& s) {
    const Shape& right = s.setup.input(1);
    if (!s.setup.port(1).batched || s.setup.input().size() == right.size()) {
        return s.apply("MatMul");
    }
    Shape rows(right.begin(), right.end() - 2);
    rows.insert(rows.end(), {-1, s.setup.input().back()});
    return s.graph.reshaped(s.graph.add("MatMul", {s.graph.reshaped(s.x(), rows), s.inputs[1]}),
                            s.output());
}

std::string gatheredAlong(const Site& s, const std::string& x, Index axis, const Shape& places) {
    return s.graph.add("Gather", {x, s.graph.integers(places)}, {{"axis", axis}});
}

std::string exportPad(const Site& s) {
    const Shape& input = s.setup.input();
    const std::string mode = s.setting("mode").asString();
    Shape pads(2 * input.size());
    const Shape before = s.setup.table().at("before").asIntegers();
    const Index first = s.rank() - std::ssize(before);
    std::string y = s.x();
    for (Index axis = first; axis < s.rank(); ++axis) {
        const Index more = s.output()[axis] - input[axis];
        if (mode == "constant" || mode == "replicate" ||
            (mode == "reflect" && more < input[axis])) {
            pads[axis] = before[axis - first];
            pads[s.rank() + axis] = more - pads[axis];
            continue;
        }
        Shape places = importer::ascending(s.output()[axis]);
        for (Index& place : places) {
            place = paddedFrom(place - before[axis - first], input[axis], mode);
        }
        y = gatheredAlong(s, y, axis, places);
    }
    if (pads == Shape(pads.size())) {
        return y;
    }
    return s.graph.add(
        "Pad", {y, s.graph.integers(pads), s.graph.scalar(s.setting("value").asAnyNumber())},
        {{"mode", mode == "replicate" ? "edge" : mode}});
}

std::string exportUpsample(const Site& s) {
    ExportGraph& g = s.graph;
    const Shape& from = s.setup.input();
    const Shape& to = s.output();
    const std::string mode = s.setting("mode").asString();
    if (mode == "nearest" && (s.rank() > 4 || !std::ranges::equal(to, from, [](Index a, Index b) {
                                  return a % b == 0;
                              }))) {
        // A runtime works these places out in floats, and may land one short.
        std::string y = s.x();
        for (Index axis = 2; axis < s.rank(); ++axis) {
            Shape places = importer::ascending(to[axis]);
            std::ranges::for_each(places,
                                  [&](Index& place) { place = place * from[axis] / to[axis]; });
            y = gatheredAlong(s, y, axis, places);
        }
        return y;
    }
    const std::string sizes =
        g.add("Concat", {s.apply("Shape", {{"end", 2}}), g.integers({to.begin() + 2, to.end()})},
              {{"axis", 0}});
    return g.add("Resize", {s.x(), "", "", sizes},
                 {{"mode", mode == "nearest" ? "nearest" : "linear"},
                  {"nearest_mode", "floor"},
                  {"coordinate_transformation_mode", mode == "nearest"  ? "asymmetric"
                                                     : mode == "linear" ? "half_pixel"
                                                                        : "align_corners"}});
}

std::string exportStrided(const Site& s) {
    const Shape shape = exampleShape(s.output());
    const Shape strides = s.setup.table().at("strides").asIntegers();
    importer::Runs runs;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
        runs.push_back({shape[axis], strides[axis]});
    }
    const Shape places =
        importer::View::of(0, s.setting("offset").asInteger(), runs, shape).indices();
    return s.graph.reshaped(gatheredAlong(s, s.apply("Flatten"), 1, places), s.output());
}

void addMoves(LayerExports& to) {
    to["mean"] = to["sum"] = to["max"] = exportReduction;
    to["softmax"] = [](const Site& s) {
        const std::string y = s.apply("Softmax", {{"axis", s.axis()}});
        return s.setting("safe").asBool()
                   ? s.graph.add("Where", {s.graph.add("IsNaN", {y}), s.graph.scalar(0), y})
                   : y;
    };
    to["log_softmax"] = [](const Site& s) { return s.apply("LogSoftmax", {{"axis", s.axis()}}); };
    to["concat"] = [](const Site& s) { return s.apply("Concat", {{"axis", s.axis()}}); };
    to["stack"] = [](const Site& s) {
        const Index axis = s.axis(1);
        Names parts;
        for (const std::string& input : s.inputs) {
            parts.push_back(s.graph.unsqueezed(input, {axis}));
        }
        return s.graph.add("Concat", parts, {{"axis", axis}});
    };
    to["reshape"] = [](const Site& s) { return s.graph.reshaped(s.x(), s.output()); };
    to["transpose"] = [](const Site& s) {
        return s.graph.transposed(s.x(), s.setup.table().at("axes").asIntegers());
    };
    to["slice"] = [](const Site& s) {
        const Index start = s.setting("start").asInteger();
        const Index first = start < 0 ? start + s.setup.input()[s.axis()] : start;
        const Index step = s.setting("step").asInteger();
        return s.graph.sliced(s.x(), s.axis(), first, first + (s.output()[s.axis()] - 1) * step + 1,
                              step);
    };
    to["take"] = [](const Site& s) {
        ExportGraph& g = s.graph;
        const std::string rows = g.unsqueezed(g.cast(s.inputs[1], Int64), {2});
        return g.add("GatherElements",
                     {s.x(), g.add("Expand", {rows, g.integers({s.output()[2]})})}, {{"axis", 1}});
    };
    to["matmul"] = exportMatmul;
    to["pad"] = exportPad;
    to["upsample"] = exportUpsample;
    to["strided"] = exportStrided;
}

} // namespace

std::string Site::stored(std::string_view key) const {
    const std::string full = key.empty() ? name : fmt::format("{}.{}", name, key);
    const Signature& signature = setup.signature;
    const auto own = std::ranges::find(signature.variableNames, full);
    const bool trains = own != signature.variableNames.end();
    if (!trains && std::ranges::count(signature.statistics, full, &Variable::name) == 0) {
        return "";
    }
    // A tied variable is stored once, under its owner's name.
    const std::string& owner =
        trains ? signature.variables[own - signature.variableNames.begin()]->name : full;
    graph.initializers[owner] = {&weights.at(owner), trains};
    return owner;
}

void Site::standsFor(std::string_view function, std::string_view arguments) const {
    graph.nodes.back().torchCall = fmt::format(
        "call_function[target=torch.ops.aten.{}.default](args = ({}))", function, arguments);
}

const LayerExports& layerExports() {
    static const LayerExports kAll = [] {
        LayerExports all;
        for (const auto add :
             {addFunctions, addChoices, addMoves, addWeightedExports, addSpectralExports}) {
            add(all);
        }
        return all;
    }();
    return kAll;
}

} // namespace thaw::exporter
