#include "core/engine/graph/layer_setup.h"
#include "core/engine/layers/casts.h"
#include "core/engine/layers/families.h"
#include "core/engine/layers/scalar_function.h"

#include <algorithm>
#include <cmath>

namespace thaw {

namespace {

// The backward passes here are the straight-through ones. Without that, no plan calls them.

void setUpSwitchable(LayerSetup& setup) {
    setup.setOutput(setup.input());
    setup.signature.passage = Passage::Switchable;
    setup.signature.straightThrough =
        setup.choice("gradient", {"none", "straight_through"}) == "straight_through";
}

class Argmax final : public Layer {
public:
    explicit Argmax(LayerSetup& setup)
        : m_width(
              setup.inputWithAxes(setup.port().batched ? 2 : 1, kMostAxes, "batch, ..., choices")
                  .back()),
          m_rows(setup.port().size() / m_width) {
        setUpSwitchable(setup);
        setup.signature.readsInputs = true;
        setup.signature.output.oneHot = true;
    }

    void forward(const Pass& pass) override {
        pass.cpu().split(m_rows, kFunctionCost * m_width, [&](Part part) {
            for (Index at = part.begin * m_width; at < part.end * m_width; at += m_width) {
                const float* x = pass.input() + at;
                std::fill_n(pass.output() + at, m_width, 0.0F);
                pass.output()[std::max_element(x, x + m_width) - pass.input()] = 1;
            }
        });
    }

    void backward(const Pass& pass) override {
        pass.cpu().split(m_rows, kFunctionCost * m_width, [&](Part part) {
            for (Index at = part.begin * m_width; at < part.end * m_width; at += m_width) {
                float* dx = pass.inputGradient() + at;
                pass.kernels().softmax(pass.input() + at, dx, m_width);
                pass.kernels().softmaxBack(dx, pass.outputGradient() + at, dx, m_width);
            }
        });
    }

private:
    Index m_width;
    Index m_rows;
};

/// Its gradient, if it has one, is the identity's.
std::unique_ptr<Layer> makeStepped(LayerSetup& setup, NumberFunction function) {
    return makeFunction(
        setup, [=](float x) { return static_cast<float>(function(x)); },
        [](float, float dy) { return dy; });
}

std::unique_ptr<Layer> makeRound(LayerSetup& setup) {
    setUpSwitchable(setup);
    return makeStepped(setup, roundingOf(setup.choice("mode", {"nearest", "down", "up"})));
}

std::unique_ptr<Layer> makeCast(LayerSetup& setup) {
    const std::string type = setup.choice("to", castTypes());
    setup.signature.passage = type.ends_with("float16") ? Passage::Open : Passage::Stopped;
    return makeStepped(setup, castTo(type));
}

} // namespace

LayerTypes discreteLayers() {
    return {
        {"argmax",
         "One at the largest number of the last axis, and zero elsewhere",
         {{"gradient", "\"none\"", "Or \"straight_through\", for the gradient of softmax"}},
         makeLayer<Argmax>},
        {"round",
         "The nearest whole number; a half goes to the even one",
         {{"gradient", "\"none\"", "Or \"straight_through\", to pass the gradient unchanged"},
          {"mode", "\"nearest\"", R"(Or "down" or "up")"}},
         makeRound},
        {"cast",
         "Each number as another type would hold it; whole numbers pass no gradient",
         {{"to", "\"integer\"",
           R"(Cuts off the fraction. Or "int8", "uint8", "int16", "uint16", "float16" or "bfloat16")"}},
         makeCast}};
}

} // namespace thaw
