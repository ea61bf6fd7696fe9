// Layers that choose or compare, number by number. They never do arithmetic on what they leave out,
// so an infinity or a NaN there stays there.
#include "core/engine/layers/broadcast.h"
#include "core/engine/layers/families.h"

#include <array>
#include <cmath>
#include <functional>

namespace thaw {

namespace {

/// The numbers at one place of up to three inputs. Those of missing inputs are 0.
using Operands = std::array<float, 3>;

/// `Share` gives an input's gradient from its number, the operands and the output's gradient.
template <typename Formula, typename Share>
class Combination final : public Layer {
public:
    Combination(LayerSetup& setup, Formula formula, Share share)
        : m_inputs(setup), m_formula(formula), m_share(share) {
        const Index room = m_inputs.spreadsAny() ? m_inputs.count() : 0;
        setup.signature.readsInputs = true;
        setup.signature.forwardScratch = setup.inputCount() * room;
        setup.signature.backwardScratch = (setup.inputCount() + 1) * room;
    }

    void forward(const Pass& pass) override {
        fill(pass, spread(pass), pass.output(),
             [&](const Operands& x, Index) { return static_cast<float>(m_formula(x)); });
    }

    void backward(const Pass& pass) override {
        const Sources sources = spread(pass);
        const float* dy = pass.outputGradient();
        for (int input = 0; input < pass.inputCount; ++input) {
            float* dx = pass.inputGradient(input);
            if (dx == nullptr) {
                continue;
            }
            float* share = m_inputs.spreads(input) ? room(pass, pass.inputCount) : dx;
            fill(pass, sources, share,
                 [&](const Operands& x, Index at) { return m_share(input, x, dy[at]); });
            if (share != dx) {
                m_inputs.sumBack(pass, input, share, dx);
            }
        }
    }

private:
    using Sources = std::array<const float*, 3>;

    float* room(const Pass& pass, int number) const {
        return m_inputs.spreadsAny() ? pass.scratch() + number * m_inputs.count() : nullptr;
    }

    Sources spread(const Pass& pass) const {
        Sources sources{};
        for (int input = 0; input < pass.inputCount; ++input) {
            sources[input] = m_inputs.whole(pass, input, room(pass, input));
        }
        return sources;
    }

    template <typename Number>
    void fill(const Pass& pass, const Sources& from, float* out, const Number& number) const {
        pass.cpu().splitNumbers(m_inputs.count(), kFunctionCost, [&](Part part) {
            for (Index at = part.begin; at < part.end; ++at) {
                out[at] = number({from[0][at], from[1] != nullptr ? from[1][at] : 0,
                                  from[2] != nullptr ? from[2][at] : 0},
                                 at);
            }
        });
    }

    Broadcast m_inputs;
    Formula m_formula;
    Share m_share;
};

template <typename Formula, typename Share>
std::unique_ptr<Layer> makeCombination(LayerSetup& setup, Formula formula, Share share) {
    return std::make_unique<Combination<Formula, Share>>(setup, formula, share);
}

std::unique_ptr<Layer> makeWhere(LayerSetup& setup) {
    setup.signature.indexInput = 0;
    setup.signature.indexLimit = 2;
    return makeCombination(
        setup, [](const Operands& x) { return x[0] != 0 ? x[1] : x[2]; },
        [](int input, const Operands& x, float dy) {
            return (x[0] != 0) == (input == 1) ? dy : 0;
        });
}

template <typename Beats>
std::unique_ptr<Layer> makeExtreme(LayerSetup& setup) {
    return makeCombination(
        setup,
        [](const Operands& x) { return Beats()(x[0], x[1]) || std::isnan(x[0]) ? x[0] : x[1]; },
        [](int input, const Operands& x, float dy) {
            return x[0] == x[1] ? dy / 2 : Beats()(x[1 - input], x[input]) ? 0 : dy;
        });
}

std::unique_ptr<Layer> makeRaise(LayerSetup& setup) {
    return makeCombination(
        setup, [](const Operands& x) { return std::pow(x[0], x[1]); },
        [](int input, const Operands& x, float dy) {
            if (input == 0) {
                return x[1] == 0 ? 0 : dy * x[1] * std::pow(x[0], x[1] - 1);
            }
            return x[0] == 0 && x[1] >= 0 ? 0 : dy * std::pow(x[0], x[1]) * std::log(x[0]);
        });
}

using NumberTest = bool (*)(float, float);

/// The first of `tests` is the default.
std::unique_ptr<Layer> makeTest(LayerSetup& setup,
                                const std::vector<std::pair<std::string, NumberTest>>& tests) {
    Names names;
    for (const auto& test : tests) {
        names.push_back(test.first);
    }
    const NumberTest test =
        tests[std::ranges::find(names, setup.choice("test", names)) - names.begin()].second;
    setup.signature.passage = Passage::Stopped;
    return makeCombination(
        setup, [test](const Operands& x) { return test(x[0], x[1]); },
        [](int, const Operands&, float) { return 0.0F; });
}

std::unique_ptr<Layer> makeCompare(LayerSetup& setup) {
    return makeTest(setup, {{"greater", [](float a, float b) { return a > b; }},
                            {"less", [](float a, float b) { return a < b; }},
                            {"equal", [](float a, float b) { return a == b; }},
                            {"greater_equal", [](float a, float b) { return a >= b; }},
                            {"less_equal", [](float a, float b) { return a <= b; }},
                            {"not_equal", [](float a, float b) { return a != b; }},
                            {"nan", [](float a, float b) { return std::isunordered(a, b); }}});
}

std::unique_ptr<Layer> makeLogic(LayerSetup& setup) {
    return makeTest(setup, {{"and", [](float a, float b) { return a != 0 && b != 0; }},
                            {"or", [](float a, float b) { return a != 0 || b != 0; }},
                            {"xor", [](float a, float b) { return (a != 0) != (b != 0); }}});
}

} // namespace

LayerTypes choiceLayers() {
    return {{"where",
             "The second input where the first is 1, and the third where it is 0; they broadcast",
             {},
             makeWhere,
             3,
             3},
            {"maximum",
             "The larger of two inputs, which broadcast; equal ones share the gradient",
             {},
             makeExtreme<std::greater<>>,
             2,
             2},
            {"minimum", "The smaller, in the same way", {}, makeExtreme<std::less<>>, 2, 2},
            {"raise", "The first input to the power of the second", {}, makeRaise, 2, 2},
            {"compare",
             "1 where its input passes a test against a second input or 0, and else 0; no gradient "
             "goes back",
             {{"test", "\"greater\"",
               R"(Or "less", "equal", "greater_equal", "less_equal", "not_equal" or "nan")"}},
             makeCompare,
             1,
             2},
            {"logic",
             "1 or 0 from two inputs, in which all but 0 is true; no gradient goes back",
             {{"test", "\"and\"", R"(Or "or" or "xor")"}},
             makeLogic,
             2,
             2}};
}

} // namespace thaw
