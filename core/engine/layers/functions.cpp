// Functions that are too rare to have vector kernels.
#include "core/engine/graph/layer_setup.h"
#include "core/engine/layers/channel_sums.h"
#include "core/engine/layers/families.h"
#include "core/engine/layers/scalar_function.h"

#include <cmath>
#include <numbers>

namespace thaw {

namespace {

std::unique_ptr<Layer> makeSine(LayerSetup& setup) {
    return makeFunction(
        setup, [](float x) { return std::sin(x); },
        [](float x, float dy) { return dy * std::cos(x); });
}

std::unique_ptr<Layer> makeCosine(LayerSetup& setup) {
    return makeFunction(
        setup, [](float x) { return std::cos(x); },
        [](float x, float dy) { return dy * -std::sin(x); });
}

std::unique_ptr<Layer> makeErf(LayerSetup& setup) {
    return makeFunction(
        setup, [](float x) { return std::erf(x); },
        [](float x, float dy) {
            return dy * (2 * std::numbers::inv_sqrtpi_v<float> * std::exp(-x * x));
        });
}

std::unique_ptr<Layer> makePower(LayerSetup& setup) {
    const auto power = static_cast<float>(setup.number("exponent"));
    if (power == 2) {
        return makeFunction(
            setup, [](float x) { return x * x; }, [](float x, float dy) { return dy * (2 * x); });
    }
    return makeFunction(
        setup, [=](float x) { return std::pow(x, power); },
        [=](float x, float dy) { return dy * (power == 0 ? 0 : power * std::pow(x, power - 1)); });
}

class Prelu final : public Layer {
public:
    explicit Prelu(LayerSetup& setup) {
        if (setup.flag("shared")) {
            m_view.inner = setup.port().size();
        } else {
            m_view = AxisView(setup.inputWithAxes(2, kMostAxes, "batch, channels, ..."), 1);
        }
        m_weight = &setup.variable("weight", {m_view.size}, Initial::constant(0.25F));
        setup.setOutput(setup.input());
        setup.signature.readsInputs = true;
    }

    void forward(const Pass& pass) override { applySlopes(pass, pass.input(), pass.output()); }

    void backward(const Pass& pass) override {
        sumByChannel(pass.cpu(), m_view, pass.variableGradient(0), [&](Index at) {
            return pass.outputGradient()[at] * std::min(pass.input()[at], 0.0F);
        });
        if (pass.inputGradient() != nullptr) {
            applySlopes(pass, pass.outputGradient(), pass.inputGradient());
        }
    }

private:
    void applySlopes(const Pass& pass, const float* from, float* to) const {
        const float* x = pass.input();
        pass.cpu().forEach(m_view.outer * m_view.size, kTouchCost * m_view.inner, [&](Index row) {
            const float slope = m_weight->data()[row % m_view.size];
            for (Index at = row * m_view.inner; at < (row + 1) * m_view.inner; ++at) {
                to[at] = from[at] * (x[at] > 0 ? 1 : slope);
            }
        });
    }

    AxisView m_view;
    const Variable* m_weight = nullptr;
};

} // namespace

LayerTypes functionLayers() {
    return {{"prelu",
             "leaky_relu with a slope that is learnt",
             {{"shared", "true", "Whether all channels have one slope"}},
             makeLayer<Prelu>},
            {"sin", "The sine", {}, makeSine},
            {"cos", "The cosine", {}, makeCosine},
            {"erf", "The error function", {}, makeErf},
            {"power", "x to a fixed power", {{"exponent", "", "The power"}}, makePower}};
}

} // namespace thaw
