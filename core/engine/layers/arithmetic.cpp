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
        if (operation == Arithmetic::Add && signature.inPlace && !m_inputs.spreadsAny()) {
            signature.joinsAt = Finishing::Addend;
            signature.takesFinish = Finishing::Function;
        }
    }

    void join(const Pass& pass, Finish& finish) override {
        finish.addend = pass.input(pass.input() == pass.output() ? 1 : 0);
    }

    void forward(const Pass& pass) override {
        float* out = pass.output();
        if (const Pointwise* function = pass.finish.function) {
            pass.cpu().splitNumbers(m_count, 2 * kTouchCost, [&](Part part) {
                pass.kernels().finish({.addend = pass.input(1) + part.begin, .function = function},
                                      {pass.input() + part.begin, 0, nullptr, 1, part.size()},
                                      out + part.begin, 0);
            });
            return;
        }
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

/// A product in which one row of factors serves a whole block of rows, as in squeeze-and-excite.
class Gate final : public Layer {
public:
    Gate(LayerSetup& setup, int factors, const AxisView& view) : m_factors(factors), m_view(view) {
        setup.signature.readsInputs = true;
        setup.signature.inPlace = true;
        setup.signature.overwrites = 1 - factors;
    }

    void forward(const Pass& pass) override {
        scale(pass, pass.input(1 - m_factors), pass.output());
    }

    void backward(const Pass& pass) override {
        const Index columns = m_view.inner;
        if (float* dFactors = pass.inputGradient(m_factors)) {
            pass.cpu().forEach(m_view.outer, kTouchCost * m_view.size * columns, [&](Index block) {
                float* sums = dFactors + block * columns;
                std::fill_n(sums, columns, 0.0F);
                for (Index row = block * m_view.size; row < (block + 1) * m_view.size; ++row) {
                    pass.kernels().addProducts(pass.input(1 - m_factors) + row * columns,
                                               pass.outputGradient() + row * columns, sums,
                                               columns);
                }
            });
        }
        if (float* dx = pass.inputGradient(1 - m_factors)) {
            scale(pass, pass.outputGradient(), dx);
        }
    }

private:
    void scale(const Pass& pass, const float* from, float* to) const {
        const Index columns = m_view.inner;
        pass.cpu().splitRows(
            m_view.outer * m_view.size, columns, kTouchCost * columns, [&](Part part) {
                for (Index row = part.begin, count = 0; row < part.end; row += count) {
                    const Index block = row / m_view.size;
                    count = std::min(part.end, (block + 1) * m_view.size) - row;
                    pass.kernels().finish({.scale = pass.input(m_factors) + block * columns},
                                          {from + row * columns, columns, nullptr, count, columns},
                                          to + row * columns, columns);
                }
            });
    }

    int m_factors; ///< Which input they are.
    AxisView m_view;
};

std::unique_ptr<Layer> makeMultiply(LayerSetup& setup) {
    const Broadcast inputs(setup);
    for (int i = 0; setup.inputCount() == 2 && i < 2; ++i) {
        if (const auto view = inputs.asRepeatedRows(i); view && !inputs.spreads(1 - i)) {
            return std::make_unique<Gate>(setup, i, *view);
        }
    }
    return std::make_unique<Elementwise>(setup, Arithmetic::Multiply);
}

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
        {"multiply", "The product of its inputs, which broadcast", {}, makeMultiply, 2, kAny},
        {"divide",
         "The first input over the second; they broadcast",
         {},
         makeLayer<Elementwise, Arithmetic::Divide>,
         2,
         2},
    };
}

} // namespace thaw
