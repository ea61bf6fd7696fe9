#include "core/engine/graph/layer_setup.h"
#include "core/engine/layers/channel_sums.h"
#include "core/engine/layers/families.h"

#include <cmath>

namespace thaw {

namespace {

/// Keeps its normalised input, and after that the inverse deviation of each group.
class GroupNorm final : public Layer {
public:
    explicit GroupNorm(LayerSetup& setup)
        : m_view(setup.inputWithAxes(2, kMostAxes, "batch, channels, ..."), 1),
          m_groups(setup.count("groups")), m_eps(setup.number("eps", 0)) {
        if (m_view.size % m_groups != 0) {
            fail({}, "{} groups do not divide the {} channels of its input {}", m_groups,
                 m_view.size, shapeText(setup.input()));
        }
        if (setup.flag("affine")) {
            m_weight = &setup.variable("weight", {m_view.size}, Initial::constant(1));
            if (setup.flag("bias")) {
                m_bias = &setup.variable("bias", {m_view.size}, Initial::constant(0));
            }
        }
        setup.setOutput(setup.input());
        setup.signature.kept = m_view.count() + m_view.outer * m_groups;
    }

    void forward(const Pass& pass) override {
        forEachGroup(pass, [&](Index group, Index first, Index count) {
            const float* x = pass.input() + first;
            const double mean = pass.kernels().sum(x, count) / static_cast<double>(count);
            double squares = 0;
            for (Index i = 0; i < count; ++i) {
                squares += (x[i] - mean) * (x[i] - mean);
            }
            const double inverse = 1 / std::sqrt(squares / static_cast<double>(count) + m_eps);
            pass.kept()[m_view.count() + group] = static_cast<float>(inverse);
            forEachNumber(first, count, [&](Index at, Index channel) {
                pass.kept()[at] = static_cast<float>((pass.input()[at] - mean) * inverse);
                pass.output()[at] = pass.kept()[at] * gain(channel) +
                                    (m_bias != nullptr ? m_bias->data()[channel] : 0);
            });
        });
    }

    void backward(const Pass& pass) override {
        const float* dy = pass.outputGradient();
        const float* normal = pass.kept();
        if (m_weight != nullptr) {
            sumByChannel(pass.cpu(), m_view, pass.variableGradient(0),
                         [&](Index at) { return dy[at] * normal[at]; });
        }
        if (m_bias != nullptr) {
            sumByChannel(pass.cpu(), m_view, pass.variableGradient(1),
                         [&](Index at) { return dy[at]; });
        }
        if (pass.inputGradient() == nullptr) {
            return;
        }
        forEachGroup(pass, [&](Index group, Index first, Index count) {
            double shift = 0;
            double tilt = 0;
            forEachNumber(first, count, [&](Index at, Index channel) {
                shift += dy[at] * gain(channel);
                tilt += dy[at] * gain(channel) * normal[at];
            });
            const double share = 1 / static_cast<double>(count);
            forEachNumber(first, count, [&](Index at, Index channel) {
                pass.inputGradient()[at] = static_cast<float>(
                    (dy[at] * gain(channel) - (shift + tilt * normal[at]) * share) *
                    normal[m_view.count() + group]);
            });
        });
    }

private:
    float gain(Index channel) const { return m_weight != nullptr ? m_weight->data()[channel] : 1; }

    template <typename Body>
    void forEachGroup(const Pass& pass, const Body& body) const {
        const Index count = m_view.size / m_groups * m_view.inner;
        pass.cpu().forEach(m_view.outer * m_groups, kFunctionCost * count,
                           [&](Index group) { body(group, group * count, count); });
    }

    template <typename Body>
    void forEachNumber(Index first, Index count, const Body& body) const {
        for (Index at = first; at < first + count;) {
            const Index channel = at / m_view.inner % m_view.size;
            for (const Index end = at + m_view.inner; at < end; ++at) {
                body(at, channel);
            }
        }
    }

    AxisView m_view;
    Index m_groups;
    double m_eps;
    const Variable* m_weight = nullptr;
    const Variable* m_bias = nullptr;
};

} // namespace

LayerTypes groupNormLayers() {
    return {{"group_norm",
             "Normalises groups of channels within each example; one a channel is instance norm",
             {{"groups", "", "Groups, which share out the channels"},
              {"eps", "1e-5", "Is added to the variance"},
              {"affine", "true", "Whether it has a weight and a bias for each channel"},
              {"bias", "true", "Whether it adds that bias"}},
             makeLayer<GroupNorm>}};
}

} // namespace thaw
