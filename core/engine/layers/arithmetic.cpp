#include "core/engine/graph/layer_setup.h"
#include "core/engine/kernels/arrays.h"
#include "core/engine/layers/families.h"
#include "core/engine/layers/strided_walk.h"

#include <algorithm>

namespace thaw {

namespace {

/// The shape to which all inputs broadcast, by NumPy's rule.
Shape broadcastShape(const LayerSetup& setup) {
    Shape shape = setup.input();
    for (int i = 1; i < setup.inputCount(); ++i) {
        const Shape before = shape;
        const Shape& other = setup.input(i);
        shape.insert(shape.begin(), other.size() - std::min(other.size(), shape.size()), 1);
        for (std::size_t back = 1; back <= other.size(); ++back) {
            Index& size = shape[shape.size() - back];
            const Index otherSize = other[other.size() - back];
            if (size != otherSize && size != 1 && otherSize != 1) {
                fail({}, "the shapes {} and {} do not broadcast", shapeText(before),
                     shapeText(other));
            }
            size = std::max(size, otherSize);
        }
    }
    for (int i = 0; i < setup.inputCount(); ++i) {
        const Shape& input = setup.input(i);
        if (setup.port(i).batched && (input.size() != shape.size() || input[0] != shape[0])) {
            fail({}, "broadcasting {} to {} would move or stretch its batch axis; reshape it first",
                 shapeText(input), shapeText(shape));
        }
    }
    return shape;
}

/// Folds its inputs from the left. An input that is smaller than the output is first spread out to
/// the output's size, and its gradient is summed back.
class Elementwise final : public Layer {
public:
    Elementwise(LayerSetup& setup, Arithmetic operation)
        : m_operation(operation), m_relu(setup.takeRelu()) {
        setup.followLayout();
        const Shape shape = broadcastShape(setup);
        setup.setOutput(shape);
        m_count = elementCount(shape);
        const auto inMemory = [&](Shape logical) {
            if (setup.channelsLast()) {
                std::rotate(logical.begin() + 1, logical.begin() + 2, logical.end());
            }
            return logical;
        };
        Signature& signature = setup.signature;
        bool spreads = false;
        for (int i = 0; i < setup.inputCount(); ++i) {
            const Port& port = setup.port(i);
            m_inputs.push_back(
                {port.size(), StridedWalk::broadcasting(inMemory(shape), inMemory(port.shape))});
            spreads = spreads || port.size() < m_count;
            signature.mixesExamples |= signature.output.batched && !port.batched &&
                                       port.shape.size() == shape.size() && port.shape[0] > 1;
        }
        signature.readsInputs = scales();
        signature.inPlace = setup.inputCount() == 2;
        signature.forwardScratch = spreads ? m_count : 0;
        signature.backwardScratch = spreads ? 2 * m_count : 0;
    }

    void forward(const Pass& pass) override {
        float* out = pass.output();
        const float* left = whole(pass, 0, out);
        for (int i = 1; i < pass.inputCount; ++i, left = out) {
            arrays::combine(pass.cpu(), m_operation, left, whole(pass, i, pass.scratch()), out,
                            m_count);
        }
        if (m_relu) {
            arrays::map(pass.cpu(), {Pointwise::Kind::Relu}, out, out, m_count);
        }
    }

    void backward(const Pass& pass) override {
        // The first input comes last, as its gradient may lie in the output's.
        for (int i = pass.inputCount; i-- > 0;) {
            float* dx = pass.inputGradient(i);
            if (dx == nullptr) {
                continue;
            }
            const bool small = m_inputs[i].size < m_count;
            const float* share = gradientShare(pass, i, small ? pass.scratch() + m_count : dx);
            if (small) {
                sumBack(pass, m_inputs[i], share, dx);
            } else if (share != dx) {
                arrays::copy(pass.cpu(), share, dx, m_count);
            }
        }
    }

private:
    struct Operand {
        Index size;
        StridedWalk walk;
    };

    bool scales() const {
        return m_operation == Arithmetic::Multiply || m_operation == Arithmetic::Divide;
    }

    /// An input at the output's size: itself, or else spread out in `room`.
    const float* whole(const Pass& pass, int i, float* room) const {
        if (m_inputs[i].size == m_count) {
            return pass.input(i);
        }
        const StridedWalk& walk = m_inputs[i].walk;
        pass.cpu().forEach(walk.rows(), kTouchCost * walk.length(), [&](Index row) {
            const float* from = pass.input(i) + walk.offset(row);
            float* to = room + row * walk.length();
            if (walk.step() == 0) {
                std::fill_n(to, walk.length(), *from);
            } else {
                std::copy_n(from, walk.length(), to);
            }
        });
        return room;
    }

    /// The gradient of input `i` at the output's size: the output's own, or else written to `out`.
    const float* gradientShare(const Pass& pass, int i, float* out) const {
        Cpu& cpu = pass.cpu();
        const float* share = pass.outputGradient();
        const auto apply = [&](Arithmetic operation, int input) {
            arrays::combine(cpu, operation, share, whole(pass, input, pass.scratch()), out,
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

    static void sumBack(const Pass& pass, const Operand& input, const float* share, float* dx) {
        const StridedWalk& walk = input.walk;
        std::fill_n(dx, input.size, 0.0F);
        for (Index row = 0; row < walk.rows(); ++row, share += walk.length()) {
            float* to = dx + walk.offset(row);
            if (walk.step() == 0) {
                *to += static_cast<float>(pass.kernels().sum(share, walk.length()));
            } else {
                pass.kernels().arithmetic(Arithmetic::Add, to, share, to, walk.length());
            }
        }
    }

    Arithmetic m_operation;
    bool m_relu;
    Index m_count = 0;
    std::vector<Operand> m_inputs;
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
