#include "core/engine/graph/layer_setup.h"
#include "core/engine/layers/families.h"
#include "core/engine/layers/linear.h"

namespace thaw {

namespace {

class Dense final : public Layer {
public:
    explicit Dense(LayerSetup& setup) : m_biased(setup.flag("bias")) {
        Shape shape =
            setup.inputWithAxes(setup.port().batched ? 2 : 1, kMostAxes, "batch, ..., features");
        const Index inputs = shape.back();
        const Index units = setup.count("units");
        const Initial initial = Initial::forInputs(static_cast<double>(inputs));
        const Variable& weight = setup.variable("weight", {units, inputs}, initial);
        m_linear = Linear(weight, m_biased ? &setup.variable("bias", {units}, initial) : nullptr);
        m_rows = elementCount(shape) / inputs;
        shape.back() = units;
        setup.setOutput(shape);
        setup.signature.summary = fmt::format("Dense {}", units);
        setup.signature.readsInputsForVariables = true;
        setup.signature.takesFinish = Finishing::Channels;
        setup.signature.cost = m_linear.cost(m_rows);
        setup.signature.ownFloats = m_linear.ownFloats();
    }

    void forward(const Pass& pass) override {
        m_linear.forward(pass.cpu(), pass.input(), m_rows, pass.output(), pass.finish);
    }

    void backward(const Pass& pass) override {
        m_linear.inputGradient(pass.cpu(), pass.outputGradient(), m_rows, pass.inputGradient());
        m_linear.variableGradients(pass.cpu(), pass.input(), pass.outputGradient(), m_rows,
                                   pass.variableGradient(0),
                                   m_biased ? pass.variableGradient(1) : nullptr);
    }

private:
    bool m_biased;
    Linear m_linear;
    Index m_rows = 0;
};

} // namespace

LayerTypes denseLayers() {
    return {{"dense",
             "A fully connected layer on the last axis",
             {{"units", "", "Outputs"}, {"bias", "true", "Whether it adds a bias"}},
             makeLayer<Dense>}};
}

} // namespace thaw
