#include "core/engine/graph/layer_setup.h"
#include "core/engine/kernels/arrays.h"
#include "core/engine/layers/families.h"

#include <cmath>

namespace thaw {

namespace {

/// The activations that a batch norm applies itself, so that no value between them is kept.
std::optional<Pointwise> takeNormsActivation(LayerSetup& setup) {
    using enum Pointwise::Kind;
    if (setup.input()[1] > Cpu::kWorkspace / 4) {
        return std::nullopt;
    }
    for (const auto& [name, function] : {std::pair<const char*, Pointwise>{"relu", {Relu}},
                                         {"relu6", {Clamp, 0, 6}},
                                         {"silu", {Silu}},
                                         {"hard_swish", {HardSwish}},
                                         {"gelu", {Gelu}}}) {
        if (setup.takeActivation(name)) {
            return function;
        }
    }
    return std::nullopt;
}

class BatchNorm final : public Layer {
public:
    explicit BatchNorm(LayerSetup& setup)
        : m_channels(setup.inputWithAxes(2, kMostAxes, "batch, channels, ...")[1]),
          m_rows(setup.port().size() / m_channels), m_momentum(setup.number("momentum", 0, 1)),
          m_eps(setup.number("eps", 0)), m_function(takeNormsActivation(setup)),
          m_weight(setup.variable("weight", {m_channels}, Initial::constant(1))),
          m_bias(setup.variable("bias", {m_channels}, Initial::constant(0))),
          m_mean(setup.statistic("running_mean", {m_channels}, Initial::constant(0))),
          m_variance(setup.statistic("running_var", {m_channels}, Initial::constant(1))) {
        setup.useChannelsLast();
        setup.setOutput(setup.input());
        Signature& signature = setup.signature;
        signature.batchStatistics = true;
        signature.readsInputs = true;
        signature.inPlace = true;
        signature.joinsAt = Finishing::Channels;
        signature.takesFinish = m_function ? Finishing::None : Finishing::Addend;
        signature.kept = KeptRows * m_channels;
        signature.forwardScratch = 2 * m_channels;
        signature.backwardScratch = signature.forwardScratch;
        signature.cost = kTouchCost * static_cast<double>(setup.port().size());
    }

    void forward(const Pass& pass) override {
        if (pass.statistics != Statistics::Stored) {
            // Measured from the first row, the squares do not cancel however far off the mean is.
            std::copy_n(pass.input(), m_channels, kept(pass, Mean));
            sumOverRows(pass, [&](Part part, float* sums, float* squares) {
                pass.kernels().channelMoments(mapOf(pass, part), sums, squares);
            });
        }
        Finish finish = pass.finish;
        join(pass, finish);
        arrays::finish(pass.cpu(), finish, pass.input(), pass.output(), m_rows, m_channels);
    }

    void join(const Pass& pass, Finish& finish) override {
        for (Index channel = 0; channel < m_channels; ++channel) {
            const auto [mean, variance] = momentsOf(pass, channel);
            const double inverse = 1 / std::sqrt(variance + m_eps);
            const double scale = m_weight.data()[channel] * inverse;
            kept(pass, Mean)[channel] = static_cast<float>(mean);
            kept(pass, Inverse)[channel] = static_cast<float>(inverse);
            kept(pass, Scale)[channel] = static_cast<float>(scale);
            kept(pass, Shift)[channel] = static_cast<float>(m_bias.data()[channel] - mean * scale);
        }
        finish.scale = kept(pass, Scale);
        finish.shift = kept(pass, Shift);
        finish.function = m_function ? &*m_function : finish.function;
    }

    void backward(const Pass& pass) override {
        const float* dy = pass.outputGradient();
        float* dWeight = pass.variableGradient(0);
        float* dBias = pass.variableGradient(1);
        const bool fromBatch = pass.statistics != Statistics::Stored;
        float* offsets = pass.scratch();
        float* slopes = offsets + m_channels;
        if (fromBatch || dWeight != nullptr || dBias != nullptr || curves()) {
            sumOverRows(pass, [&](Part part, float* sums, float* products) {
                curves() ? passCurve(pass, part, sums)
                         : pass.kernels().channelGradientSums(
                               mapOf(pass, part), dy + part.begin * m_channels, sums, products);
            });
        }
        for (Index channel = 0; channel < m_channels; ++channel) {
            const float inverse = kept(pass, Inverse)[channel];
            if (dWeight != nullptr) {
                dWeight[channel] = slopes[channel] * inverse;
            }
            if (dBias != nullptr) {
                dBias[channel] = offsets[channel];
            }
            const float share = -kept(pass, Scale)[channel] / static_cast<float>(m_rows);
            offsets[channel] = fromBatch ? offsets[channel] * share : 0;
            slopes[channel] = fromBatch ? slopes[channel] * inverse * inverse * share : 0;
        }
        if (pass.inputGradient() != nullptr) {
            inputGradient(pass, slopes, offsets);
        }
    }

private:
    enum KeptRow { Mean, Inverse, Scale, Shift, KeptRows };

    float* kept(const Pass& pass, KeptRow row) const { return pass.kept() + row * m_channels; }

    /// Whether it has an activation whose slope the backward kernels do not work out themselves.
    bool curves() const {
        return m_function && m_function->kind != Pointwise::Kind::Relu &&
               m_function->kind != Pointwise::Kind::Clamp;
    }

    /// Takes the output's gradient back through such an activation, whose input is made again,
    /// into the place of the input's gradient. Leaves the two rows of its sums in `sums`.
    void passCurve(const Pass& pass, Part rows, float* sums) const {
        constexpr Index kCached = 2048;
        const Kernels& kernels = pass.kernels();
        const Finish map{kept(pass, Scale), kept(pass, Shift)};
        float* more = pass.cpu().workspace(rows.number);
        float* mapped = more + roundUp(2 * m_channels, kLineFloats);
        const Index grain = piecesOf(kCached, m_channels);
        std::fill_n(sums, 2 * m_channels, 0.0F);
        for (Index row = rows.begin; row < rows.end; row += grain) {
            const Index count = std::min(grain, rows.end - row);
            const Index at = row * m_channels;
            float* passed = pass.inputGradient() != nullptr ? pass.inputGradient() + at : mapped;
            kernels.finish(map, {pass.input() + at, m_channels, nullptr, count, m_channels}, mapped,
                           m_channels);
            kernels.pointwiseBack(*m_function, mapped, pass.outputGradient() + at, passed,
                                  count * m_channels);
            kernels.channelGradientSums(mapOf(pass, {row, row + count}), passed, more,
                                        more + m_channels);
            kernels.arithmetic(Arithmetic::Add, sums, more, sums, 2 * m_channels);
        }
    }

    void inputGradient(const Pass& pass, const float* slopes, const float* offsets) {
        const Kernels& kernels = pass.kernels();
        float* dx = pass.inputGradient();
        const float* dy = curves() ? dx : pass.outputGradient();
        pass.cpu().splitRows(m_rows, m_channels, kTouchCost * m_channels, [&](Part part) {
            const Index at = part.begin * m_channels;
            kernels.mapChannelsBack(mapOf(pass, part), dy + at, slopes, offsets, dx + at);
        });
    }

    ChannelMap mapOf(const Pass& pass, Part part) const {
        return {part.size(),
                m_channels,
                pass.input() + part.begin * m_channels,
                kept(pass, Mean),
                kept(pass, Scale),
                kept(pass, Shift),
                m_function && !curves(),
                m_function && m_function->b > 0 ? m_function->b : INFINITY};
    }

    /// Leaves two rows of sums at the start of the scratch.
    template <typename Sum>
    void sumOverRows(const Pass& pass, const Sum& sum) const {
        pass.cpu().sumArrays(m_rows, kTouchCost * m_channels, 2 * m_channels, pass.scratch(),
                             [&](Part part, float* own) { sum(part, own, own + m_channels); });
    }

    /// The mean and variance to normalise with. Moves the stored ones if this pass is to.
    std::pair<double, double> momentsOf(const Pass& pass, Index channel) {
        if (pass.statistics == Statistics::Stored) {
            return {m_mean.data()[channel], m_variance.data()[channel]};
        }
        const auto count = static_cast<double>(m_rows);
        const double offset = pass.scratch()[channel] / count;
        const double mean = kept(pass, Mean)[channel] + offset;
        const double variance =
            std::max(pass.scratch()[m_channels + channel] / count - offset * offset, 0.0);
        if (pass.statistics == Statistics::BatchAndStore) {
            const auto move = [&](Variable& stored, double target) {
                float& value = stored.edit()[channel];
                value = static_cast<float>((1 - m_momentum) * value + m_momentum * target);
            };
            move(m_mean, mean);
            move(m_variance, variance * count / std::max(count - 1, 1.0));
        }
        return {mean, variance};
    }

    Index m_channels;
    Index m_rows;
    double m_momentum;
    double m_eps;
    std::optional<Pointwise> m_function;
    const Variable& m_weight;
    const Variable& m_bias;
    Variable& m_mean;
    Variable& m_variance;
};

} // namespace

LayerTypes batchNormLayers() {
    return {{"batch_norm",
             "Normalises each channel (axis 1) over the batch",
             {{"momentum", "0.1", "How far a pass moves the stored statistics"},
              {"eps", "1e-5", "Is added to the variance"}},
             makeLayer<BatchNorm>}};
}

} // namespace thaw
