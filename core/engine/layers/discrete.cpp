#include "core/engine/graph/layer_setup.h"
#include "core/engine/kernels/arrays.h"
#include "core/engine/layers/families.h"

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

class Round final : public Layer {
public:
    explicit Round(LayerSetup& setup) : m_count(setup.port().size()) {
        setUpSwitchable(setup);
        setup.followLayout();
    }

    void forward(const Pass& pass) override {
        pass.cpu().forEach(m_count, kFunctionCost,
                           [&](Index i) { pass.output()[i] = std::rint(pass.input()[i]); });
    }

    void backward(const Pass& pass) override {
        arrays::copy(pass.cpu(), pass.outputGradient(), pass.inputGradient(), m_count);
    }

private:
    Index m_count;
};

} // namespace

LayerTypes discreteLayers() {
    return {{"argmax",
             "One at the largest number of the last axis, and zero elsewhere",
             {{"gradient", "\"none\"", "Or \"straight_through\", for the gradient of softmax"}},
             makeLayer<Argmax>},
            {"round",
             "The nearest whole number; a half goes to the even one",
             {{"gradient", "\"none\"", "Or \"straight_through\", to pass the gradient unchanged"}},
             makeLayer<Round>}};
}

} // namespace thaw
