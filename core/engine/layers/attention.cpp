#include "core/engine/graph/layer_setup.h"
#include "core/engine/layers/families.h"
#include "core/engine/layers/linear.h"

#include <cmath>

namespace thaw {

namespace {

/// Self-attention. It keeps the queries, keys and values side by side in each row; then what the
/// heads gathered; then their shares.
class Attention final : public Layer {
public:
    explicit Attention(LayerSetup& setup)
        : m_batch(setup.inputWithAxes(3, 3, "batch, time, features")[0]), m_steps(setup.input()[1]),
          m_width(setup.input()[2]), m_heads(setup.count("heads")), m_causal(setup.flag("causal")),
          m_biased(setup.flag("bias")) {
        if (m_width % m_heads != 0) {
            fail({}, "{} heads do not divide the {} features of its input {}", m_heads, m_width,
                 shapeText(setup.input()));
        }
        const auto declare = [&](const char* weightName, const char* biasName, Index outputs,
                                 double fanIn) {
            const Variable& weight =
                setup.variable(weightName, {outputs, m_width}, Initial::forInputs(fanIn));
            return Linear(weight, m_biased
                                      ? &setup.variable(biasName, {outputs}, Initial::constant(0))
                                      : nullptr);
        };
        const auto width = static_cast<double>(m_width);
        // Glorot's bound, the root of 6 / (inputs + outputs), as PyTorch has it.
        m_in = declare("in_proj_weight", "in_proj_bias", 3 * m_width, 4 * width / 6);
        m_out = declare("out_proj.weight", "out_proj.bias", m_width, width);
        setup.setOutput(setup.input());
        Signature& signature = setup.signature;
        signature.summary = fmt::format("Attention, {} head{}", m_heads, m_heads == 1 ? "" : "s");
        signature.readsInputsForVariables = true;
        signature.takesFinish = Finishing::Addend;
        signature.kept = 4 * size() + elementCount({m_batch, m_heads, m_steps, m_steps});
        signature.backwardScratch = 4 * size() + elementCount({setup.threads(), m_steps, m_steps});
        signature.cost = m_in.cost(rows()) + m_out.cost(rows()) +
                         costOfHead() * static_cast<double>(m_batch * m_heads);
        signature.ownFloats = m_in.ownFloats() + m_out.ownFloats();
    }

    void forward(const Pass& pass) override {
        Cpu& cpu = pass.cpu();
        m_in.forward(cpu, pass.input(), rows(), pass.kept());
        forEachHead(pass, [&](int part, const Head& head) {
            const Triple<const float> qkv = head.in<const float>(pass.kept());
            multiplyHead(cpu, part, pairs({qkv.query, 3 * m_width}, qkv.key, head.shares));
            for (Index row = 0; row < m_steps; ++row) {
                float* shares = head.shares + row * m_steps;
                const Index seen = m_causal ? row + 1 : m_steps;
                pass.kernels().pointwise(scaling(), shares, shares, seen);
                pass.kernels().softmax(shares, shares, seen);
                std::fill(shares + seen, shares + m_steps, 0.0F);
            }
            multiplyHead(cpu, part,
                         mix({head.shares, m_steps}, {qkv.value, 3 * m_width},
                             pass.kept() + 3 * size() + head.inRows, m_width));
        });
        m_out.forward(cpu, pass.kept() + 3 * size(), rows(), pass.output(), pass.finish);
    }

    void backward(const Pass& pass) override {
        Cpu& cpu = pass.cpu();
        const int second = m_biased ? 2 : 1;
        const auto bias = [&](int weight) {
            return m_biased ? pass.variableGradient(weight + 1) : nullptr;
        };
        m_out.variableGradients(cpu, pass.kept() + 3 * size(), pass.outputGradient(), rows(),
                                pass.variableGradient(second), bias(second));
        if (pass.inputGradient() == nullptr && pass.variableGradient(0) == nullptr &&
            bias(0) == nullptr) {
            return;
        }
        m_out.inputGradient(cpu, pass.outputGradient(), rows(), pass.scratch() + 3 * size());
        forEachHead(pass, [&](int part, const Head& head) { headBackward(pass, part, head); });
        m_in.variableGradients(cpu, pass.input(), pass.scratch(), rows(), pass.variableGradient(0),
                               bias(0));
        m_in.inputGradient(cpu, pass.scratch(), rows(), pass.inputGradient());
    }

private:
    template <typename Number>
    struct Triple {
        Number* query;
        Number* key;
        Number* value;
    };

    /// Where one head of one example lies.
    struct Head {
        Index inRows;    ///< Within rows of the layer's width.
        Index inTriples; ///< Within rows of three times that.
        Index width;
        float* shares;

        template <typename Number>
        Triple<Number> in(Number* triples) const {
            return {triples + inTriples, triples + inTriples + width,
                    triples + inTriples + 2 * width};
        }
    };

    Index rows() const { return m_batch * m_steps; }
    Index size() const { return rows() * m_width; }
    Index headWidth() const { return m_width / m_heads; }

    double costOfHead() const {
        return static_cast<double>(m_steps * m_steps) * (2.0 * headWidth() + kFunctionCost);
    }

    Pointwise scaling() const {
        return {Pointwise::Kind::Affine, 1 / std::sqrt(static_cast<float>(headWidth()))};
    }

    template <typename Body>
    void forEachHead(const Pass& pass, const Body& body) const {
        pass.cpu().splitFreely(m_batch * m_heads, 1, costOfHead(), [&](Part part) {
            for (Index index = part.begin; index < part.end; ++index) {
                const Index example = index / m_heads * m_steps * m_width;
                const Index column = index % m_heads * headWidth();
                body(part.number, Head{example + column, 3 * example + column, m_width,
                                       pass.kept() + 4 * size() + index * m_steps * m_steps});
            }
        });
    }

    static void multiplyHead(const Cpu& cpu, int part, const Product& product) {
        multiplyInPart(cpu, part, product, true);
    }

    /// The dot product of each time step of `a` with each of `triples`.
    Product pairs(Matrix a, const float* triples, float* out) const {
        return {.rows = m_steps,
                .columns = m_steps,
                .depth = headWidth(),
                .a = a,
                .b = {triples, 1, 3 * m_width},
                .c = out};
    }

    /// For each time step, a sum of the time steps of `b`.
    Product mix(Matrix shares, Matrix b, float* out, Index outStep) const {
        return {.rows = m_steps,
                .columns = headWidth(),
                .depth = m_steps,
                .a = shares,
                .b = b,
                .c = out,
                .cStep = outStep};
    }

    void headBackward(const Pass& pass, int part, const Head& head) const {
        const Cpu& cpu = pass.cpu();
        const Index step = 3 * m_width;
        const Triple<const float> qkv = head.in<const float>(pass.kept());
        const Triple<float> gradients = head.in(pass.scratch());
        const Matrix gathered{pass.scratch() + 3 * size() + head.inRows, m_width};
        float* scores = pass.scratch() + 4 * size() + part * m_steps * m_steps;
        multiplyHead(cpu, part, mix({head.shares, 1, m_steps}, gathered, gradients.value, step));
        multiplyHead(cpu, part, pairs(gathered, qkv.value, scores));
        for (Index at = 0; at < m_steps * m_steps; at += m_steps) {
            pass.kernels().softmaxBack(head.shares + at, scores + at, scores + at, m_steps);
        }
        pass.kernels().pointwise(scaling(), scores, scores, m_steps * m_steps);
        multiplyHead(cpu, part, mix({scores, m_steps}, {qkv.key, step}, gradients.query, step));
        multiplyHead(cpu, part, mix({scores, 1, m_steps}, {qkv.query, step}, gradients.key, step));
    }

    Index m_batch;
    Index m_steps;
    Index m_width;
    Index m_heads;
    bool m_causal;
    bool m_biased;
    Linear m_in;
    Linear m_out;
};

} // namespace

LayerTypes attentionLayers() {
    return {{"attention",
             "Self-attention over batch, time, features",
             {{"heads", "", "Heads, which share out the features"},
              {"causal", "false", "Whether a time step sees only itself and earlier ones"},
              {"bias", "true", "Whether it adds biases"}},
             makeLayer<Attention>}};
}

} // namespace thaw
