// Values that come from no example, and so have no batch axis.

#include "core/engine/graph/layer_setup.h"
#include "core/engine/kernels/arrays.h"
#include "core/engine/layers/families.h"

namespace thaw {

namespace {

Shape wholeShape(const LayerSetup& setup) {
    Shape shape = setup.sizes("shape");
    if (shape.empty()) {
        setup.table().at("shape").reject("a list of at least one size");
    }
    return shape;
}

class Parameter final : public Layer {
public:
    explicit Parameter(LayerSetup& setup)
        : m_variable(setup.variable("", wholeShape(setup), Initial::constant(0))) {
        setup.setOutput(m_variable.shape);
    }

    void forward(const Pass& pass) override {
        arrays::copy(pass.cpu(), m_variable.data(), pass.output(), m_variable.size());
    }

    void backward(const Pass& pass) override {
        arrays::copy(pass.cpu(), pass.outputGradient(), pass.variableGradient(0),
                     m_variable.size());
    }

private:
    const Variable& m_variable;
};

class Constant final : public Layer {
public:
    explicit Constant(LayerSetup& setup) {
        const Shape shape = wholeShape(setup);
        setup.setOutput(shape);
        m_count = elementCount(shape);
        const Value* values = setup.table().find("values");
        if (values == nullptr) {
            m_stored = &setup.statistic("", shape, Initial::constant(0));
            return;
        }
        if (std::ssize(values->asArray()) != m_count) {
            values->reject(fmt::format("a flat list of {} numbers", m_count));
        }
        for (const Value& value : values->asArray()) {
            m_written.push_back(static_cast<float>(value.asAnyNumber()));
        }
    }

    void forward(const Pass& pass) override {
        arrays::copy(pass.cpu(), m_stored != nullptr ? m_stored->data() : m_written.data(),
                     pass.output(), m_count);
    }

    void backward(const Pass& /*pass*/) override {}

private:
    Index m_count = 0;
    const Variable* m_stored = nullptr;
    Floats m_written;
};

class Expand final : public Layer {
public:
    explicit Expand(LayerSetup& setup) : m_batch(setup.batchSize()), m_count(setup.port().size()) {
        if (setup.port().batched) {
            fail({}, "its input {} has a batch axis already", shapeText(setup.input()));
        }
        setup.setOutput(withBatch(m_batch, setup.input()));
        setup.signature.output.batched = true;
    }

    void forward(const Pass& pass) override {
        pass.cpu().forEach(m_batch, kTouchCost * m_count, [&](Index example) {
            std::copy_n(pass.input(), m_count, pass.output() + example * m_count);
        });
    }

    void backward(const Pass& pass) override {
        arrays::columnSums(pass.cpu(), pass.outputGradient(), m_batch, m_count,
                           pass.inputGradient());
    }

private:
    Index m_batch;
    Index m_count;
};

} // namespace

LayerTypes bareValueLayers() {
    return {{"parameter",
             "A bare variable with the layer's own name, zeros at first; no input",
             {{"shape", "", "Its whole shape; no batch axis is added"}},
             makeLayer<Parameter>,
             0,
             0},
            {"constant",
             "Numbers that never train, such as a mask; no input",
             {{"shape", "", "Its whole shape; no batch axis is added"},
              {"values", "from the weights, under the layer's own name", "A flat list"}},
             makeLayer<Constant>,
             0,
             0},
            {"expand", "A parameter or a constant, once for each example", {}, makeLayer<Expand>}};
}

} // namespace thaw
