#include "core/engine/graph/layer_setup.h"
#include "core/engine/layers/families.h"

namespace thaw {

namespace {

class LayerNorm final : public Layer {
public:
    explicit LayerNorm(LayerSetup& setup)
        : m_width(
              setup.inputWithAxes(setup.port().batched ? 2 : 1, kMostAxes, "batch, ..., features")
                  .back()),
          m_rows(setup.port().size() / m_width), m_eps(static_cast<float>(setup.number("eps", 0))),
          m_weight(setup.variable("weight", {m_width}, Initial::constant(1))),
          m_bias(setup.flag("bias") ? &setup.variable("bias", {m_width}, Initial::constant(0))
                                    : nullptr) {
        setup.setOutput(setup.input());
        setup.signature.readsInputs = true;
        setup.signature.inPlace = true;
        setup.signature.kept = 2 * m_rows;
        setup.signature.backwardScratch = 2 * m_width;
    }

    void forward(const Pass& pass) override {
        const float* bias = m_bias != nullptr ? m_bias->data() : nullptr;
        pass.cpu().forEach(m_rows, 2 * kTouchCost * m_width, [&](Index row) {
            pass.kernels().layerNorm(pass.input() + row * m_width, m_weight.data(), bias, m_eps,
                                     pass.output() + row * m_width, pass.kept() + 2 * row, m_width);
        });
    }

    void backward(const Pass& pass) override {
        float* dx = pass.inputGradient();
        const auto sumRows = [&](Part part, float* sums) {
            std::fill_n(sums, 2 * m_width, 0.0F);
            for (Index row = part.begin; row < part.end; ++row) {
                const Index at = row * m_width;
                pass.kernels().layerNormBack(pass.input() + at, m_weight.data(),
                                             pass.kept() + 2 * row, pass.outputGradient() + at,
                                             dx != nullptr ? dx + at : nullptr, sums,
                                             sums + m_width, m_width);
            }
        };
        pass.cpu().sumArrays(m_rows, 3 * kTouchCost * m_width, 2 * m_width, pass.scratch(),
                             sumRows);
        for (int variable = 0; variable < (m_bias != nullptr ? 2 : 1); ++variable) {
            if (float* gradient = pass.variableGradient(variable)) {
                std::copy_n(pass.scratch() + variable * m_width, m_width, gradient);
            }
        }
    }

private:
    Index m_width;
    Index m_rows;
    float m_eps;
    const Variable& m_weight;
    const Variable* m_bias;
};

} // namespace

LayerTypes layerNormLayers() {
    return {
        {"layer_norm",
         "Normalises the last axis of each example",
         {{"eps", "1e-5", "Is added to the variance"}, {"bias", "true", "Whether it adds a bias"}},
         makeLayer<LayerNorm>}};
}

} // namespace thaw
