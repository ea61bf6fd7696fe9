#include "core/base/memory.h"
#include "core/engine/layers/casts.h"
#include "core/onnx/layer_settings.h"
#include "core/onnx/net.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace thaw::importer {
namespace {

double logistic(double x) {
    return 1 / (1 + std::exp(-x));
}

double hardLogistic(double x) {
    return std::clamp(x / 6 + 0.5, 0.0, 1.0);
}

/// Where each element of a result of this shape comes from, in an input that is broadcast.
std::vector<Index> broadcastIndices(const Shape& input, const Shape& shape) {
    const Shape sizes = padded(input, shape.size());
    Runs runs;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
        const Index stride = elementCount(sizes, axis + 1, sizes.size());
        runs.push_back({shape[axis], sizes[axis] == 1 ? 0 : stride});
    }
    return View::of(0, 0, runs, shape).indices();
}

Numbers denseOf(const Node& node, const Numbers& x) {
    const SharedTensor& weight = node.weight("weight")->tensor;
    const WeightPointer bias = node.weight("bias");
    const Index units = weight.shape[0];
    const Index width = weight.shape[1];
    Numbers result(static_cast<std::size_t>(elementCount(node.shape)));
    for (Index i = 0; i < std::ssize(result); ++i) {
        for (Index k = 0; k < width; ++k) {
            result[i] += x[i / units * width + k] * weight.at(i % units * width + k);
        }
        result[i] += bias ? bias->tensor.at(i % units) : 0;
    }
    return result;
}

Numbers concatOf(const Node& node, const std::vector<Numbers>& inputs) {
    const Index outer = elementCount(node.shape, 0, node.integer("axis") - 1);
    Numbers result;
    for (Index i = 0; i < outer; ++i) {
        for (const Numbers& input : inputs) {
            const Index block = std::ssize(input) / outer;
            result.insert(result.end(), input.begin() + i * block, input.begin() + (i + 1) * block);
        }
    }
    return result;
}

Numbers sumOf(const Node& node, const Numbers& x) {
    const Shape& shape = node.inputs[0].shape;
    const Index axis = node.integer("axis") - 1;
    const Index inner = elementCount(shape, axis + 1, shape.size());
    Numbers result(static_cast<std::size_t>(elementCount(node.shape)));
    for (Index i = 0; i < std::ssize(x); ++i) {
        result[i / (inner * shape[axis]) * inner + i % inner] += x[i];
    }
    for (double& sum : result) {
        sum /= node.is("mean") ? double(shape[axis]) : 1;
    }
    return result;
}

std::string textSetting(const Node& node, std::string_view key) {
    return layerSetting(node.type, node.settings, key).asString();
}

using PairFunction = double (*)(double, double);

/// By a layer's type, or by the test of a comparison.
PairFunction pairFunction(std::string_view name) {
    static const std::map<std::string_view, PairFunction> kFunctions = {
        {"add", [](double a, double b) { return a + b; }},
        {"subtract", [](double a, double b) { return a - b; }},
        {"multiply", [](double a, double b) { return a * b; }},
        {"divide", [](double a, double b) { return a / b; }},
        {"raise", [](double a, double b) { return std::pow(a, b); }},
        {"maximum", [](double a, double b) { return a > b || std::isnan(a) ? a : b; }},
        {"minimum", [](double a, double b) { return a < b || std::isnan(a) ? a : b; }},
        {"greater", [](double a, double b) { return double(a > b); }},
        {"less", [](double a, double b) { return double(a < b); }},
        {"equal", [](double a, double b) { return double(a == b); }},
        {"greater_equal", [](double a, double b) { return double(a >= b); }},
        {"less_equal", [](double a, double b) { return double(a <= b); }},
        {"not_equal", [](double a, double b) { return double(a != b); }},
        {"nan", [](double a, double b) { return double(std::isunordered(a, b)); }},
        {"and", [](double a, double b) { return double(a != 0 && b != 0); }},
        {"or", [](double a, double b) { return double(a != 0 || b != 0); }},
        {"xor", [](double a, double b) { return double((a != 0) != (b != 0)); }}};
    const auto found = kFunctions.find(name);
    return found == kFunctions.end() ? nullptr : found->second;
}

Numbers combinationOf(const Node& node, const std::vector<Numbers>& inputs) {
    std::vector<std::vector<Index>> places;
    for (const View& input : node.inputs) {
        places.push_back(broadcastIndices(input.shape, node.shape));
    }
    const auto function = binaryFunction(node);
    Numbers result(places[0].size());
    for (std::size_t i = 0; i < result.size(); ++i) {
        const auto x = [&](std::size_t input) { return inputs[input][places[input][i]]; };
        result[i] = function ? function(x(0), x(1)) : x(x(0) != 0 ? 1 : 2);
    }
    return result;
}

} // namespace

std::function<double(double)> unaryFunction(const Node& node) {
    static const std::map<std::string_view, double (*)(double)> kPlain = {
        {"abs", [](double x) { return std::abs(x); }},
        {"cos", [](double x) { return std::cos(x); }},
        {"erf", [](double x) { return std::erf(x); }},
        {"exp", [](double x) { return std::exp(x); }},
        {"gelu", [](double x) { return x * (1 + std::erf(x / std::numbers::sqrt2)) / 2; }},
        {"gelu_tanh",
         [](double x) {
             const double inner = std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x);
             return x * (1 + std::tanh(inner)) / 2;
         }},
        {"hard_sigmoid", hardLogistic},
        {"hard_swish", [](double x) { return x * hardLogistic(x); }},
        {"identity", [](double x) { return x; }},
        {"log", [](double x) { return std::log(x); }},
        {"relu", [](double x) { return std::max(x, 0.0); }},
        {"relu6", [](double x) { return std::clamp(x, 0.0, 6.0); }},
        {"sigmoid", logistic},
        {"silu", [](double x) { return x * logistic(x); }},
        {"sin", [](double x) { return std::sin(x); }},
        {"sqrt", [](double x) { return std::sqrt(x); }},
        {"square", [](double x) { return x * x; }},
        {"tanh", [](double x) { return std::tanh(x); }}};
    const auto number = [&](std::string_view key) {
        return layerSetting(node.type, node.settings, key).asAnyNumber();
    };
    const auto bound = [&](std::string_view key, double fallback) {
        return node.settings.find(key) != nullptr ? node.number(key) : fallback;
    };
    if (node.is("scale")) {
        return [a = number("factor"), b = number("offset"), c = number("divisor")](double x) {
            return (a * x + b) / c;
        };
    }
    if (node.is("cast")) {
        return castTo(textSetting(node, "to"));
    }
    if (node.is("round")) {
        return roundingOf(textSetting(node, "mode"));
    }
    if (node.is("compare") && node.inputs.size() == 1) {
        return [test = pairFunction(textSetting(node, "test"))](double x) { return test(x, 0); };
    }
    if (node.is("power")) {
        return [exponent = node.number("exponent")](double x) { return std::pow(x, exponent); };
    }
    if (node.is("clamp")) {
        return [least = bound("min", -HUGE_VAL), most = bound("max", HUGE_VAL)](double x) {
            return std::min(std::max(x, least), most);
        };
    }
    const auto found = kPlain.find(node.type);
    return found == kPlain.end() ? nullptr : found->second;
}

std::function<double(double, double)> binaryFunction(const Node& node) {
    const bool tests = (node.is("compare") || node.is("logic")) && node.inputs.size() == 2;
    return pairFunction(tests ? textSetting(node, "test") : node.type);
}

bool broadcasts(const Node& node) {
    return node.is("where") || binaryFunction(node) != nullptr;
}

std::optional<Numbers> evaluate(const Node& node, const std::vector<Numbers>& inputs) {
    if (const Index count = elementCount(node.shape); count > 1'000'000) {
        requireMemory(32.0 * static_cast<double>(count), {}, "a constant");
    }
    if (const auto function = unaryFunction(node)) {
        Numbers result = inputs[0];
        std::ranges::transform(result, result.begin(), function);
        return result;
    }
    if (broadcasts(node)) {
        return combinationOf(node, inputs);
    }
    if (node.is("dense")) {
        return denseOf(node, inputs[0]);
    }
    if (node.is("concat")) {
        return concatOf(node, inputs);
    }
    if (node.is("mean") || node.is("sum")) {
        return sumOf(node, inputs[0]);
    }
    return std::nullopt;
}

} // namespace thaw::importer
