#pragma once

#include "tests/core/onnx/plain_graph.h"

#include <cmath>

/// The operators that work element by element, as ONNX defines them.
namespace thaw::test::plain {

using Name = PlainGraph::Name;
using G = PlainGraph;

inline Name map(G& g, const std::string& op, const Name& x, const std::function<double(double)>& f,
                const std::string& attributes = "") {
    return g.node(op, attributes, {x}, x.shape, [=](auto& in, auto& at) { return f(in[0](at)); });
}

/// One of the two has the shape of the result.
inline Name zip(G& g, const std::string& op, const Name& a, const Name& b,
                const std::function<double(double, double)>& f,
                const std::string& attributes = "") {
    const bool first = std::pair(a.shape.size(), elementCount(a.shape)) >=
                       std::pair(b.shape.size(), elementCount(b.shape));
    return g.node(op, attributes, {a, b}, first ? a.shape : b.shape,
                  [=](auto& in, auto& at) { return f(in[0](at), in[1](at)); });
}

inline double logistic(double x) {
    return 1 / (1 + std::exp(-x));
}

inline Name plus(G& g, const Name& a, const Name& b) {
    return zip(g, "Add", a, b, std::plus());
}

inline Name times(G& g, const Name& a, const Name& b) {
    return zip(g, "Mul", a, b, std::multiplies());
}

inline Name positive(G& g, const Name& x) {
    return plus(g, map(g, "Sigmoid", x, logistic), g.scalar(0.5));
}

/// A number, a parameter that broadcasts, or a function of `x`.
inline Name partner(G& g, const Name& x) {
    const Index kind = g.number(0, 2);
    Shape shape(x.shape.begin() + g.number(1, 3), x.shape.end());
    for (Index& size : shape) {
        size = g.number(0, 1) == 0 ? 1 : size;
    }
    return kind == 0   ? g.scalar(g.real(-1, 1))
           : kind == 1 ? g.parameter(shape)
                       : map(g, "Cos", x, [](double v) { return std::cos(v); });
}

inline Name flags(G& g, const Name& x) {
    static const std::vector<std::pair<std::string, std::function<double(double, double)>>> kTests{
        {"Less", std::less()},
        {"Greater", std::greater()},
        {"LessOrEqual", std::less_equal()},
        {"GreaterOrEqual", std::greater_equal()},
        {"Equal", std::equal_to()}};
    const auto& [op, test] = kTests[g.number(0, 4)];
    if (g.number(0, 1) == 0) {
        return zip(g, op, x, partner(g, x), test);
    }
    const Name whole = map(g, "Round", x, [](double v) { return std::rint(v); });
    return zip(g, op, whole, g.scalar(double(g.number(-1, 1))), test);
}

inline Name where(G& g, const Name& flag, const Name& yes, const Name& no) {
    return g.node("Where", "", {flag, yes, no}, flag.shape,
                  [](auto& in, auto& at) { return in[in[0](at) != 0 ? 1 : 2](at); });
}

inline Name asFloats(G& g, const Name& x) {
    return map(g, "Cast", x, std::identity(), "to = 1");
}

inline Name asWhole(G& g, const Name& x) {
    return map(g, "Cast", x, [](double v) { return std::trunc(v); }, "to = 7");
}

inline void addFunctions(std::vector<Growth>& all) {
    using Function = double (*)(double);
    static constexpr auto kSoftplus = [](double x) { return std::log1p(std::exp(x)); };
    for (const auto& entry : std::map<std::string, Function>{
             {"Relu", [](double x) { return std::max(x, 0.0); }},
             {"Tanh", [](double x) { return std::tanh(x); }},
             {"Sigmoid", logistic},
             {"Softplus", kSoftplus},
             {"Mish", [](double x) { return x * std::tanh(kSoftplus(x)); }},
             {"Softsign", [](double x) { return x / (1 + std::abs(x)); }},
             {"HardSwish", [](double x) { return x * std::clamp(x / 6 + 0.5, 0.0, 1.0); }},
             {"Gelu", [](double x) { return x * (1 + std::erf(x / std::sqrt(2))) / 2; }},
             {"Neg", [](double x) { return -x; }},
             {"Abs", [](double x) { return std::abs(x); }},
             {"Erf", [](double x) { return std::erf(x); }},
             {"Sin", [](double x) { return std::sin(x); }},
             {"Floor", [](double x) { return std::floor(x); }},
             {"Ceil", [](double x) { return std::ceil(x); }},
             {"Identity", [](double x) { return x; }},
             {"Dropout", [](double x) { return x; }}}) {
        all.emplace_back([=](G& g, const Name& x) { return map(g, entry.first, x, entry.second); });
    }
    for (const auto& entry :
         std::map<std::string, Function>{{"Exp", [](double x) { return std::exp(x); }},
                                         {"Log", [](double x) { return std::log(x); }},
                                         {"Sqrt", [](double x) { return std::sqrt(x); }},
                                         {"Reciprocal", [](double x) { return 1 / x; }}}) {
        all.emplace_back(
            [=](G& g, const Name& x) { return map(g, entry.first, positive(g, x), entry.second); });
    }
    for (const auto& entry : std::map<std::string, double (*)(double, double)>{
             {"LeakyRelu", [](double x, double a) { return x > 0 ? x : a * x; }},
             {"Elu", [](double x, double a) { return x > 0 ? x : a * std::expm1(x); }},
             {"Selu",
              [](double x, double a) { return 1.050701 * (x > 0 ? x : a * std::expm1(x)); }},
             {"HardSigmoid",
              [](double x, double a) { return std::clamp(a * x + 0.5, 0.0, 1.0); }}}) {
        all.emplace_back([=](G& g, const Name& x) {
            const double alpha = g.real(0.1, 2);
            return map(
                g, entry.first, x, [=](double v) { return entry.second(v, alpha); },
                fmt::format("alpha = {:#.10f}", alpha));
        });
    }
}

inline void addCombinations(std::vector<Growth>& all) {
    for (const auto& entry : std::map<std::string, std::function<double(double, double)>>{
             {"Add", std::plus()},
             {"Sum", std::plus()},
             {"Sub", std::minus()},
             {"Mul", std::multiplies()},
             {"Mean", [](double a, double b) { return (a + b) / 2; }},
             {"Max", [](double a, double b) { return std::max(a, b); }},
             {"Min", [](double a, double b) { return std::min(a, b); }}}) {
        all.emplace_back([=](G& g, const Name& x) {
            const Name other = partner(g, x);
            return g.number(0, 1) == 0 ? zip(g, entry.first, x, other, entry.second)
                                       : zip(g, entry.first, other, x, entry.second);
        });
    }
    all.emplace_back([](G& g, const Name& x) {
        return zip(g, "Div", x, positive(g, partner(g, x)), std::divides());
    });
    all.emplace_back([](G& g, const Name& x) {
        const Name base = positive(g, x);
        return zip(g, "Pow", base, partner(g, x),
                   [](double a, double b) { return std::pow(a, b); });
    });
    all.emplace_back([](G& g, const Name& x) {
        return zip(g, "PRelu", x, partner(g, x),
                   [](double a, double b) { return a > 0 ? a : a * b; });
    });
    all.emplace_back([](G& g, const Name& x) {
        const Name low = g.scalar(g.real(-1, 0.3) + 0.0001);
        const Name high =
            g.number(0, 1) == 0 ? g.scalar(g.real(0, 1) + 0.0003) : g.parameter({1}, 0.4, 1);
        return g.node("Clip", "", {x, low, high}, x.shape, [](auto& in, auto& at) {
            return std::min(std::max(in[0](at), in[1](at)), in[2](at));
        });
    });
}

inline void addMasks(std::vector<Growth>& all) {
    all.emplace_back([](G& g, const Name& x) {
        const Name flag = flags(g, x);
        return where(g, flag, x, partner(g, x));
    });
    for (const auto& entry : std::map<std::string, std::function<double(double, double)>>{
             {"And", std::logical_and()},
             {"Or", std::logical_or()},
             {"Xor", std::not_equal_to()}}) {
        all.emplace_back([=](G& g, const Name& x) {
            const Name first = map(g, "Not", flags(g, x), std::logical_not());
            return times(g, x, asFloats(g, zip(g, entry.first, first, flags(g, x), entry.second)));
        });
    }
    // The branch that is left out holds NaN or infinity. No gradient goes into it.
    all.emplace_back([](G& g, const Name& x) {
        const Name odd =
            map(g, "Log", asFloats(g, asWhole(g, x)), [](double v) { return std::log(v); });
        const Name none = map(g, "IsNaN", odd, [](double v) { return std::isnan(v); });
        const Name endless = map(g, "IsInf", odd, [](double v) { return std::isinf(v); });
        return where(g, none, x, where(g, endless, g.scalar(1), odd));
    });
    all.emplace_back([](G& g, const Name& x) {
        const Name whole = zip(g, "CastLike", asWhole(g, x), x, [](double a, double) { return a; });
        return zip(g, "Sub", x, whole, std::minus());
    });
    all.emplace_back([](G& g, const Name& x) {
        const Name whole = asWhole(g, times(g, x, g.scalar(3.125)));
        const Name rest = zip(g, "Mod", whole, g.integer(g.number(2, 3)),
                              [](double a, double b) { return a - std::floor(a / b) * b; });
        return plus(g, x, asFloats(g, rest));
    });
    all.emplace_back([](G& g, const Name& x) {
        const Index upper = g.number(0, 1);
        const Index k = g.number(0, 1) - upper;
        return g.node("Trilu", fmt::format("upper = {}", upper), {x, g.integer(k)}, x.shape,
                      [=](auto& in, auto& at) {
                          return (upper == 1 ? at[3] - at[2] >= k : at[3] - at[2] <= k) ? in[0](at)
                                                                                        : 0;
                      });
    });
}

/// Arithmetic on the sizes of an example.
inline void addConstants(std::vector<Growth>& all) {
    all.emplace_back([](G& g, const Name& x) {
        const Name sizes = g.node("Shape", "start = 1", {x}, {3},
                                  [](auto& in, auto& at) { return in[0].shape[at[0] + 1]; });
        const Name count = g.node("ReduceProd", "keepdims = 0", {sizes}, {}, [](auto& in, auto&) {
            return in[0].values[0] * in[0].values[1] * in[0].values[2];
        });
        const Name halves = g.node("ConstantOfShape", "value = float[1] {0.5}", {sizes},
                                   exampleShape(x.shape), [](auto&, auto&) { return 0.5; });
        const Name again =
            g.node("Size", "", {halves}, {}, [](auto& in, auto&) { return in[0].values.size(); });
        const Name same = zip(g, "Equal", count, again, std::equal_to());
        const Name sign =
            g.node("If",
                   "then_branch = a () => (float yes) { yes = Constant<value_float = 1.0>() }, "
                   "else_branch = b () => (float no) { no = Constant<value_float = -1.0>() }",
                   {same}, {}, [](auto& in, auto& at) { return in[0](at) != 0 ? 1 : -1; });
        const Name ramp =
            g.node("Range", "", {g.integer(1), g.integer(1 + x.shape[3]), g.integer(1)},
                   {x.shape[3]}, [](auto&, auto& at) { return 1 + at[0]; });
        return plus(g, times(g, x, times(g, halves, sign)), asFloats(g, ramp));
    });
}

} // namespace thaw::test::plain
