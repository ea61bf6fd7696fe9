#include "core/engine/graph/layer_setup.h"
#include "core/engine/kernels/arrays.h"
#include "core/engine/layers/families.h"

#include <limits>

namespace thaw {

namespace {

class Embedding final : public Layer {
public:
    explicit Embedding(LayerSetup& setup)
        : m_count(setup.table().at("count").asInteger(1, kLargestExactIndex)),
          m_units(setup.count("units")), m_lookups(setup.port().size()),
          m_weight(setup.variable("weight", {m_count, m_units}, Initial::normal())) {
        Shape shape = setup.input();
        shape.push_back(m_units);
        setup.setOutput(shape);
        setup.signature.summary = fmt::format("Embedding {} × {}", m_count, m_units);
        setup.signature.readsInputsForVariables = true;
        setup.signature.indexInput = 0;
        setup.signature.indexLimit = m_count;
    }

    void forward(const Pass& pass) override {
        pass.cpu().forEach(m_lookups, kTouchCost * m_units, [&](Index i) {
            float* y = pass.output() + i * m_units;
            const Index row = asIndex(pass.input()[i], m_count);
            if (row >= 0) {
                std::copy_n(m_weight.data() + row * m_units, m_units, y);
            } else { // A field's indices were checked; a layer's show up as a divergence here.
                std::fill_n(y, m_units, std::numeric_limits<float>::quiet_NaN());
            }
        });
    }

    void backward(const Pass& pass) override {
        arrays::fill(pass.cpu(), pass.variableGradient(0), m_count * m_units, 0);
        for (Index i = 0; i < m_lookups; ++i) {
            if (const Index row = asIndex(pass.input()[i], m_count); row >= 0) {
                float* sum = pass.variableGradient(0) + row * m_units;
                pass.kernels().arithmetic(Arithmetic::Add, sum, pass.outputGradient() + i * m_units,
                                          sum, m_units);
            }
        }
    }

private:
    Index m_count;
    Index m_units;
    Index m_lookups;
    const Variable& m_weight;
};

} // namespace

LayerTypes embeddingLayers() {
    return {{"embedding",
             "A row of a table for each whole number of its input",
             {{"count", "", "Rows of the table"}, {"units", "", "Numbers in a row"}},
             makeLayer<Embedding>}};
}

} // namespace thaw
