#include "core/engine/graph/layer_setup.h"
#include "core/engine/kernels/arrays.h"
#include "core/engine/layers/broadcast.h"
#include "core/engine/layers/families.h"

namespace thaw {

namespace {

/// Folds its inputs from the left.
class Elementwise final : public Layer {
public:
    Elementwise(LayerSetup& setup, Arithmetic operation)
        : m_operation(operation), m_inputs(setup), m_count(m_inputs.count()) {
        Signature& signature = setup.signature;
        signature.readsInputs = scales();
        signature.inPlace = setup.inputCount() == 2;
        signature.forwardScratch = m_inputs.spreadsAny() ? m_count : 0;
        signature.backwardScratch = 2 * signature.forwardScratch;
    }

    void forward(const Pass& pass) override {
        float* out = pass.output();
        const float* left = m_inputs.whole(pass, 0, out);
        for (int i = 1; i < pass.inputCount; ++i, left = out) {
            arrays::combine(pass.cpu(), m_operation, left, m_inputs.whole(pass, i, pass.scratch()),
                            out, m_count);
        }
    }

    void backward(const Pass& pass) override {
        // The first input comes last, as its gradient may lie in the output's.
        for (int i = pass.inputCount; i-- > 0;) {
            float* dx = pass.inputGradient(i);
            if (dx == nullptr) {
                continue;
            }
            const bool small = m_inputs.spreads(i);
            const float* share = gradientShare(pass, i, small ? pass.scratch() + m_count : dx);
            if (small) {
                m_inputs.sumBack(pass, i, share, dx);
            } else if (share != dx) {
                arrays::copy(pass.cpu(), share, dx, m_count);
            }
        }
    }

private:
    bool scales() const {
        return m_operation == Arithmetic::Multiply || m_operation == Arithmetic::Divide;
    }

    /// The gradient of input `i` at the output's size: the output's own, or else written to `out`.
    const float* gradientShare(const Pass& pass, int i, float* out) const {
        Cpu& cpu = pass.cpu();
        const float* share = pass.outputGradient();
        const auto apply = [&](Arithmetic operation, int input) {
            arrays::combine(cpu, operation, share, m_inputs.whole(pass, input, pass.scratch()), out,
                            m_count);
            share = out;
        };
        if (m_operation == Arithmetic::Multiply) {
            for (int other = 0; other < pass.inputCount; ++other) {
                if (other != i) {
                    apply(Arithmetic::Multiply, other);
                }
            }
        } else if (m_operation == Arithmetic::Divide) {
            apply(Arithmetic::Divide, 1);
            if (i == 1) {
                apply(Arithmetic::Multiply, 0);
                apply(Arithmetic::Divide, 1);
            }
        }
        if (i == 1 && (m_operation == Arithmetic::Subtract || m_operation == Arithmetic::Divide)) {
            arrays::map(cpu, {Pointwise::Kind::Affine, -1}, share, out, m_count);
            share = out;
        }
        return share;
    }

    Arithmetic m_operation;
    Broadcast m_inputs;
    Index m_count;
};

} // namespace

LayerTypes arithmeticLayers() {
    constexpr int kAny = LayerType::kAnyNumber;
    return {
        {"add",
         "The sum of its inputs, which broadcast",
         {},
         makeLayer<Elementwise, Arithmetic::Add>,
         2,
         kAny},
        {"subtract",
         "The first input minus the second; they broadcast",
         {},
         makeLayer<Elementwise, Arithmetic::Subtract>,
         2,
         2},
        {"multiply",
         "The product of its inputs, which broadcast",
         {},
         makeLayer<Elementwise, Arithmetic::Multiply>,
         2,
         kAny},
        {"divide",
         "The first input over the second; they broadcast",
         {},
         makeLayer<Elementwise, Arithmetic::Divide>,
         2,
         2},
    };
}

} // namespace thaw
