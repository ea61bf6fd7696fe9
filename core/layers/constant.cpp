#include "core/graph/layer_setup.h"
#include "core/kernels/arrays.h"
#include "core/layers/families.h"

namespace thaw {

namespace {

class Constant final : public Layer {
public:
    explicit Constant(LayerSetup& setup) {
        const Shape shape = setup.sizes("shape");
        if (shape.empty()) {
            setup.table().at("shape").reject("a list of at least one size");
        }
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
            m_written.push_back(static_cast<float>(value.asNumber(-3.4e38, 3.4e38)));
        }
    }

    void forward(const Pass& pass) override {
        arrays::copy(pass.engine(), m_stored != nullptr ? m_stored->data() : m_written.data(),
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
        pass.engine().split(m_batch, kTouchCost * m_count, [&](Part part) {
            for (Index example = part.begin; example < part.end; ++example) {
                std::copy_n(pass.input(), m_count, pass.output() + example * m_count);
            }
        });
    }

    void backward(const Pass& pass) override {
        arrays::columnSums(pass.engine(), pass.outputGradient(), m_batch, m_count,
                           pass.inputGradient());
    }

private:
    Index m_batch;
    Index m_count;
};

} // namespace

LayerTypes constantLayers() {
    return {{"constant",
             "Numbers that never train, such as a mask; no input",
             {{"shape", "", "Its whole shape; no batch axis is added"},
              {"values", "from the weights, under the layer's own name", "A flat list"}},
             makeLayer<Constant>,
             0,
             0},
            {"expand", "A parameter or a constant, once for each example", {}, makeLayer<Expand>}};
}

} // namespace thaw
