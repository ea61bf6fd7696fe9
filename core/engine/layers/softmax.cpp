#include "core/engine/graph/layer_setup.h"
#include "core/engine/kernels/arrays.h"
#include "core/engine/layers/axis_view.h"
#include "core/engine/layers/families.h"

#include <cmath>

namespace thaw {

namespace {

/// Works on rows. An axis other than the last is moved there first, and back afterwards.
class Softmax final : public Layer {
public:
    Softmax(LayerSetup& setup, bool logarithm)
        : m_view(setup.input(), setup.axis("axis", setup.input().size())), m_logarithm(logarithm),
          m_safe(setup.flag("safe")) {
        setup.setOutput(setup.input());
        setup.signature.readsOutput = true;
        setup.signature.cost = kFunctionCost * static_cast<double>(m_view.count());
        setup.signature.forwardScratch = m_view.inner > 1 ? 2 * m_view.count() : 0;
        setup.signature.backwardScratch = m_view.inner > 1 ? 3 * m_view.count() : 0;
    }

    void forward(const Pass& pass) override {
        const Kernels& kernels = pass.kernels();
        const float* x = asRows(pass, pass.input(), 1);
        writeRows(pass, pass.output(), [&](Index at, float* y) {
            const float logSum = kernels.softmax(x + at, y, m_view.size);
            if (m_logarithm) {
                kernels.pointwise({Pointwise::Kind::Affine, 1, -logSum}, x + at, y, m_view.size);
            } else if (m_safe && !std::isfinite(logSum)) {
                std::fill_n(y, m_view.size, 0.0F);
            }
        });
    }

    void backward(const Pass& pass) override {
        const Kernels& kernels = pass.kernels();
        const float* y = asRows(pass, pass.output(), 1);
        const float* dy = asRows(pass, pass.outputGradient(), 2);
        const Index size = m_view.size;
        writeRows(pass, pass.inputGradient(), [&](Index at, float* dx) {
            if (!m_logarithm) {
                kernels.softmaxBack(y + at, dy + at, dx, size);
                return;
            }
            const auto total = static_cast<float>(kernels.sum(dy + at, size));
            kernels.pointwise({Pointwise::Kind::Exp}, y + at, dx, size);
            kernels.pointwise({Pointwise::Kind::Affine, -total}, dx, dx, size);
            kernels.arithmetic(Arithmetic::Add, dx, dy + at, dx, size);
        });
    }

private:
    const float* asRows(const Pass& pass, const float* values, Index scratchThird) const {
        if (m_view.inner == 1) {
            return values;
        }
        float* rows = pass.scratch() + scratchThird * m_view.count();
        arrays::transposeEach(pass.cpu(), values, m_view.outer, m_view.size, m_view.inner, rows);
        return rows;
    }

    template <typename Row>
    void writeRows(const Pass& pass, float* out, const Row& row) const {
        float* rows = m_view.inner == 1 ? out : pass.scratch();
        pass.cpu().split(m_view.outer * m_view.inner, kFunctionCost * m_view.size, [&](Part part) {
            for (Index at = part.begin * m_view.size; at < part.end * m_view.size;
                 at += m_view.size) {
                row(at, rows + at);
            }
        });
        if (m_view.inner > 1) {
            arrays::transposeEach(pass.cpu(), rows, m_view.outer, m_view.inner, m_view.size, out);
        }
    }

    AxisView m_view;
    bool m_logarithm;
    bool m_safe;
};

} // namespace

LayerTypes softmaxLayers() {
    const std::vector<Setting> settings{{"axis", "-1", "The axis that sums to 1"}};
    const Setting safe{"safe", "false", "Whether a row that is wholly masked gives zeros, not NaN"};
    return {{"softmax",
             "Shares that sum to 1",
             {settings[0], safe},
             makeLayer<Softmax, false>,
             1,
             1,
             true},
            {"log_softmax", "The logarithm of softmax", settings, makeLayer<Softmax, true>, 1, 1,
             true}};
}

} // namespace thaw
