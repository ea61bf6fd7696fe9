#pragma once

#include "tests/core/onnx/plain_moves.h"

#include <numeric>

/// The operators that look along axes or have weights, as ONNX defines them.
namespace thaw::test::plain {

using Numbers = std::vector<double>;

/// The elements that differ from `at` only along the axes from `first` to `last`.
inline Numbers around(const Plain& x, const Shape& at, Index first, Index last) {
    Numbers found;
    forEachPlace(Shape(x.shape.begin() + first, x.shape.begin() + last + 1),
                 [&](const Shape& part) {
                     Shape place = at;
                     std::ranges::copy(part, place.begin() + first);
                     found.push_back(x(place));
                 });
    return found;
}

inline double sumOf(const Numbers& all, const std::function<double(double)>& f = std::identity()) {
    return std::transform_reduce(all.begin(), all.end(), 0.0, std::plus(), f);
}

inline double meanOf(const Numbers& all) {
    return sumOf(all) / double(all.size());
}

inline double squaresOf(const Numbers& all) {
    return sumOf(all, [](double v) { return v * v; });
}

inline double standardized(double x, const Numbers& all) {
    const double mean = meanOf(all);
    return (x - mean) / std::sqrt(squaresOf(all) / double(all.size()) - mean * mean + 0.125);
}

inline void addReductions(std::vector<Growth>& all) {
    for (const auto& entry : std::map<std::string, double (*)(const Numbers&)>{
             {"ReduceMean", meanOf},
             {"ReduceSum", [](const Numbers& v) { return sumOf(v); }},
             {"ReduceMax", [](const Numbers& v) { return std::ranges::max(v); }},
             {"ReduceMin", [](const Numbers& v) { return std::ranges::min(v); }},
             {"ReduceL1",
              [](const Numbers& v) { return sumOf(v, [](double a) { return std::abs(a); }); }},
             {"ReduceL2", [](const Numbers& v) { return std::sqrt(squaresOf(v)); }},
             {"ReduceSumSquare", squaresOf},
             {"ArgMax",
              [](const Numbers& v) { return double(std::ranges::max_element(v) - v.begin()); }}}) {
        all.emplace_back([=](G& g, const Name& x) {
            const Index axis = g.axis();
            const bool place = entry.first == "ArgMax";
            const Name reduced = g.node(
                entry.first,
                place ? fmt::format("axis = {}", axis) : fmt::format("axes = [{}]", axis - 4), {x},
                withSize(x.shape, axis, 1),
                [=](auto& in, auto& at) { return entry.second(around(in[0], at, axis, axis)); });
            return axis == 0 || place || g.number(0, 1) == 0 ? plus(g, x, asFloats(g, reduced))
                                                             : reduced;
        });
    }
    for (const bool logarithm : {false, true}) {
        all.emplace_back([=](G& g, const Name& x) {
            const Index axis = g.axis();
            return g.node(logarithm ? "LogSoftmax" : "Softmax", fmt::format("axis = {}", axis), {x},
                          x.shape, [=](auto& in, auto& at) {
                              const double own = in[0](at);
                              const double sum = sumOf(around(in[0], at, axis, axis),
                                                       [=](double v) { return std::exp(v - own); });
                              return logarithm ? -std::log(sum) : 1 / sum;
                          });
        });
    }
    all.emplace_back([](G& g, const Name& x) {
        const Index axis = g.axis();
        const Index reverse = g.number(0, 1);
        const Index exclusive = g.number(0, 1);
        const Name sums =
            g.node("CumSum", fmt::format("reverse = {}, exclusive = {}", reverse, exclusive),
                   {asWhole(g, x), g.integer(axis)}, x.shape, [=](auto& in, auto& at) {
                       const Numbers row = around(in[0], at, axis, axis);
                       return reverse == 1
                                  ? sumOf({row.begin() + at[axis] + exclusive, row.end()})
                                  : sumOf({row.begin(), row.begin() + at[axis] + 1 - exclusive});
                   });
        return plus(g, x, asFloats(g, sums));
    });
}

inline void addNorms(std::vector<Growth>& all) {
    for (const bool centred : {true, false}) {
        all.emplace_back([=](G& g, const Name& x) {
            const Index axis = g.number(1, 3);
            const Shape own(x.shape.begin() + axis, x.shape.end());
            return g.node(
                centred ? "LayerNormalization" : "RMSNormalization",
                fmt::format("axis = {}, epsilon = 0.125", axis), {x, g.parameter(own)}, x.shape,
                [=](auto& in, auto& at) {
                    const Numbers row = around(in[0], at, axis, 3);
                    return in[1](at) *
                           (centred ? standardized(in[0](at), row)
                                    : in[0](at) /
                                          std::sqrt(squaresOf(row) / double(row.size()) + 0.125));
                });
        });
    }
    for (const Index first : {1, 2}) {
        all.emplace_back([=](G& g, const Name& x) {
            return g.node(first == 1 ? "GroupNormalization" : "InstanceNormalization",
                          first == 1 ? "epsilon = 0.125, num_groups = 1" : "epsilon = 0.125",
                          {x, g.parameter({x.shape[1]}), g.parameter({x.shape[1]})}, x.shape,
                          [=](auto& in, auto& at) {
                              return standardized(in[0](at), around(in[0], at, first, 3)) *
                                         in[1]({at[1]}) +
                                     in[2]({at[1]});
                          });
        });
    }
    all.emplace_back([](G& g, const Name& x) {
        const Shape own{x.shape[1]};
        g.trainsAsItPredicts = false;
        return g.node(
            "BatchNormalization", "epsilon = 0.125",
            {x, g.parameter(own), g.parameter(own), g.parameter(own), g.parameter(own, 0.5, 2)},
            x.shape, [](auto& in, auto& at) {
                const Shape c{at[1]};
                return (in[0](at) - in[3](c)) / std::sqrt(in[4](c) + 0.125) * in[1](c) + in[2](c);
            });
    });
}

/// How a window moves along one of the last two axes. Along the other it has size 1.
struct Slide {
    Index axis, kernel, stride, before, after;

    Slide(G& g, const Name& x)
        : axis(g.number(2, 3)), kernel(g.number(1, std::min<Index>(3, x.shape[axis]))),
          stride(g.number(1, 2)), before(g.number(0, kernel / 2)), after(g.number(0, kernel / 2)) {}

    Shape pair(Index own, Index other) const { return withSize({other, other}, axis - 2, own); }
    Index outputs(Index size) const { return (size + before + after - kernel) / stride + 1; }

    std::string attributes() const {
        return fmt::format("kernel_shape = {}, strides = {}, pads = [{}, {}]",
                           shapeText(pair(kernel, 1)), shapeText(pair(stride, 1)),
                           fmt::join(pair(before, 0), ", "), fmt::join(pair(after, 0), ", "));
    }
};

inline Name convolved(G& g, const Name& x, bool back) {
    const Slide s(g, x);
    const Index size = x.shape[s.axis];
    const Index outputs =
        back ? (size - 1) * s.stride + s.kernel - s.before - s.after : s.outputs(size);
    const Shape taps = s.pair(s.kernel, 1);
    const Name w = g.parameter({back ? x.shape[1] : 2, back ? 2 : x.shape[1], taps[0], taps[1]});
    return g.node(back ? "ConvTranspose" : "Conv", s.attributes(), {x, w, g.parameter({2})},
                  withSize(withSize(x.shape, 1, 2), s.axis, outputs), [=](auto& in, auto& at) {
                      double sum = in[2]({at[1]});
                      forEachPlace({x.shape[1], size}, [&](const Shape& from) {
                          const Index tap = back ? at[s.axis] + s.before - from[1] * s.stride
                                                 : from[1] + s.before - at[s.axis] * s.stride;
                          if (tap >= 0 && tap < s.kernel) {
                              sum +=
                                  in[0](withSize(withSize(at, 1, from[0]), s.axis, from[1])) *
                                  in[1]({back ? from[0] : at[1], back ? at[1] : from[0], tap, tap});
                          }
                      });
                      return sum;
                  });
}

inline Name pooled(G& g, const Name& x, bool largest) {
    const Slide s(g, x);
    const bool counts = s.before != s.after || g.number(0, 1) == 1;
    return g.node(
        largest ? "MaxPool" : "AveragePool",
        s.attributes() + (largest ? "" : fmt::format(", count_include_pad = {:d}", counts)), {x},
        withSize(x.shape, s.axis, s.outputs(x.shape[s.axis])), [=](auto& in, auto& at) {
            const Numbers row = around(in[0], at, s.axis, s.axis);
            const Index start = at[s.axis] * s.stride - s.before;
            const Numbers window(row.begin() + std::max<Index>(start, 0),
                                 row.begin() + std::min<Index>(start + s.kernel, std::ssize(row)));
            return largest  ? std::ranges::max(window)
                   : counts ? sumOf(window) / double(s.kernel)
                            : meanOf(window);
        });
}

/// The state of one unit after the steps up to `at[0]`, for the example `at[2]`.
inline double recurrentState(const Plains& in, const Shape& at, Index gates, bool reverse) {
    constexpr Index kUnits = 2;
    Numbers h(kUnits);
    Numbers c(kUnits);
    for (Index t = reverse ? in[0].shape[0] - 1 : 0;; t += reverse ? -1 : 1) {
        const Numbers before = h;
        for (Index unit = 0; unit < kUnits; ++unit) {
            const auto side = [&](Index gate, bool state) {
                const Index row = gate * kUnits + unit;
                double sum = in[3]({at[1], row + (state ? gates * kUnits : 0)});
                for (Index k = 0; k < (state ? kUnits : in[0].shape[2]); ++k) {
                    sum += in[state ? 2 : 1]({at[1], row, k}) *
                           (state ? before[k] : in[0]({t, at[2], k}));
                }
                return sum;
            };
            const auto gate = [&](Index which) { return side(which, false) + side(which, true); };
            if (gates == 4) {
                c[unit] = logistic(gate(2)) * c[unit] + logistic(gate(0)) * std::tanh(gate(3));
                h[unit] = logistic(gate(1)) * std::tanh(c[unit]);
            } else if (gates == 3) {
                const double fresh = std::tanh(side(2, false) + logistic(gate(1)) * side(2, true));
                h[unit] = std::lerp(fresh, before[unit], logistic(gate(0)));
            } else {
                h[unit] = std::tanh(gate(0));
            }
        }
        if (t == at[0]) {
            return h[at[3]];
        }
    }
}

inline Name recurred(G& g, const Name& x, Index gates) {
    const Index width = x.shape[2] * x.shape[3];
    const Name steps = transposed(g, g.reshaped(x, {G::kBatch, x.shape[1], width}), {1, 0, 2});
    const std::string way = Names{"forward", "reverse", "bidirectional"}[g.number(0, 2)];
    const Index ways = way == "bidirectional" ? 2 : 1;
    const Name states =
        g.node(gates == 4   ? "LSTM"
               : gates == 3 ? "GRU"
                            : "RNN",
               fmt::format("hidden_size = 2, direction = \"{}\"{}", way,
                           gates == 3 ? ", linear_before_reset = 1" : ""),
               {steps, g.parameter({ways, 2 * gates, width}), g.parameter({ways, 2 * gates, 2}),
                g.parameter({ways, 4 * gates})},
               {x.shape[1], ways, G::kBatch, 2}, [=](auto& in, auto& at) {
                   return recurrentState(in, at, gates, way == "reverse" || at[1] == 1);
               });
    return transposed(g, states, {2, 0, 1, 3});
}

inline void addWeighted(std::vector<Growth>& all) {
    for (const bool variant : {false, true}) {
        all.emplace_back([=](G& g, const Name& x) { return convolved(g, x, variant); });
        all.emplace_back([=](G& g, const Name& x) { return pooled(g, x, variant); });
        all.emplace_back([=](G& g, const Name& x) {
            return g.node(variant ? "GlobalMaxPool" : "GlobalAveragePool", "", {x},
                          {G::kBatch, x.shape[1], 1, 1}, [=](auto& in, auto& at) {
                              const Numbers image = around(in[0], at, 2, 3);
                              return variant ? std::ranges::max(image) : meanOf(image);
                          });
        });
        all.emplace_back([=](G& g, const Name& x) {
            const Name right =
                variant ? g.parameter({x.shape[3], 2}) : transposed(g, x, {0, 1, 3, 2});
            return g.node("MatMul", "", {x, right}, withSize(x.shape, 3, right.shape.back()),
                          [=](auto& in, auto& at) {
                              double sum = 0;
                              for (Index k = 0; k < x.shape[3]; ++k) {
                                  sum += in[0](withSize(at, 3, k)) * in[1](withSize(at, 2, k));
                              }
                              return sum;
                          });
        });
        all.emplace_back([=](G& g, const Name& x) {
            const Index width = elementCount(exampleShape(x.shape));
            const Name w = g.parameter(variant ? Shape{4, width} : Shape{width, 4});
            const Name y =
                g.node("Gemm", fmt::format("alpha = 0.5, beta = 2.0, transB = {:d}", variant),
                       {g.reshaped(x, {G::kBatch, width}), w, g.parameter({4})}, {G::kBatch, 4},
                       [=](auto& in, auto& at) {
                           double sum = 0;
                           for (Index k = 0; k < width; ++k) {
                               sum += in[0]({at[0], k}) *
                                      in[1](variant ? Shape{at[1], k} : Shape{k, at[1]});
                           }
                           return sum / 2 + 2 * in[2](at);
                       });
            return g.reshaped(y, {G::kBatch, 2, 1, 2});
        });
    }
    for (const Index gates : {1, 3, 4}) {
        all.emplace_back([=](G& g, const Name& x) { return recurred(g, x, gates); });
    }
}

inline std::vector<Growth> everyGrowth() {
    std::vector<Growth> all;
    for (const auto add : {addFunctions, addCombinations, addMasks, addConstants, addShapes,
                           addLookUps, addReductions, addNorms, addWeighted}) {
        add(all);
    }
    return all;
}

} // namespace thaw::test::plain
