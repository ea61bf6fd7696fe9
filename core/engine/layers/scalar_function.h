#pragma once

#include "core/engine/graph/layer_setup.h"

namespace thaw {

/// A function without a vector kernel. `Back` takes an input and its output's gradient.
template <typename Formula, typename Back>
class ScalarFunction final : public Layer {
public:
    ScalarFunction(LayerSetup& setup, Formula value, Back back)
        : m_value(value), m_back(back), m_count(setup.port().size()) {
        setup.followLayout();
        setup.setOutput(setup.input());
        setup.signature.readsInputs = true;
        setup.signature.inPlace = true;
    }

    void forward(const Pass& pass) override {
        pass.cpu().forEach(m_count, kCost,
                           [&](Index i) { pass.output()[i] = m_value(pass.input()[i]); });
    }

    void backward(const Pass& pass) override {
        pass.cpu().forEach(m_count, kCost, [&](Index i) {
            pass.inputGradient()[i] = m_back(pass.input()[i], pass.outputGradient()[i]);
        });
    }

private:
    static constexpr double kCost = 4 * kFunctionCost;

    Formula m_value;
    Back m_back;
    Index m_count;
};

template <typename Formula, typename Back>
std::unique_ptr<Layer> makeFunction(LayerSetup& setup, Formula value, Back back) {
    return std::make_unique<ScalarFunction<Formula, Back>>(setup, value, back);
}

} // namespace thaw
