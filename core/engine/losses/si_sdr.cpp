#include "core/engine/losses/loss.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <numeric>

namespace thaw {

namespace {

constexpr int kMostSources = 8;
constexpr double kSdrEps = 1e-8;

/// One estimate against one target, over one row of samples.
class Comparison {
public:
    /// Leaves the centred target, and what the estimate has beyond its share of it, in `room`.
    Comparison(const Kernels& kernels, const float* estimate, const float* target, Index length,
               bool zeroMean, float* room)
        : m_kernels(kernels), m_length(length), m_target(room), m_noise(room + length),
          m_spare(room + 2 * length) {
        const auto centre = [&](const float* from, float* to) {
            const double mean =
                zeroMean ? kernels.sum(from, length) / static_cast<double>(length) : 0;
            affine(from, 1, -mean, to);
        };
        centre(target, m_target);
        centre(estimate, m_noise);
        m_energy = kernels.dot(m_target, m_target, length);
        m_scale = (kernels.dot(m_noise, m_target, length) + kSdrEps) / (m_energy + kSdrEps);
        affine(m_target, m_scale, 0, m_spare);
        kernels.arithmetic(Arithmetic::Subtract, m_noise, m_spare, m_noise, length);
        m_noiseEnergy = kernels.dot(m_noise, m_noise, length) + kSdrEps;
        m_signalEnergy = m_scale * m_scale * m_energy + kSdrEps;
    }

    double decibels() const { return 10 * std::log10(m_signalEnergy / m_noiseEnergy); }

    /// The gradients of `factor` times the decibels; either may be null. Both are sums of centred
    /// rows, so the centring passes them unchanged.
    void gradients(double factor, float* dEstimate, float* dTarget) const {
        const double unit = factor * 20 / std::numbers::ln10;
        const double overlap = m_kernels.dot(m_noise, m_target, m_length);
        const double byScale = m_scale * m_energy / m_signalEnergy + overlap / m_noiseEnergy;
        const double byProduct = byScale / (m_energy + kSdrEps);
        blend(unit * byProduct, -unit / m_noiseEnergy, dEstimate);
        blend(unit * m_scale * (m_scale / m_signalEnergy - byProduct),
              unit * (byProduct + m_scale / m_noiseEnergy), dTarget);
    }

private:
    void affine(const float* from, double factor, double offset, float* to) const {
        m_kernels.pointwise(
            {Pointwise::Kind::Affine, static_cast<float>(factor), static_cast<float>(offset)}, from,
            to, m_length);
    }

    void blend(double ofTarget, double ofNoise, float* out) const {
        if (out != nullptr) {
            affine(m_target, ofTarget, 0, out);
            affine(m_noise, ofNoise, 0, m_spare);
            m_kernels.arithmetic(Arithmetic::Add, out, m_spare, out, m_length);
        }
    }

    const Kernels& m_kernels;
    Index m_length;
    float* m_target;
    float* m_noise;
    float* m_spare;
    double m_energy = 0;
    double m_scale = 0;
    double m_noiseEnergy = 0;
    double m_signalEnergy = 0;
};

/// Keeps, for each row and target, the number of the estimate that it was given.
class SiSdr final : public Loss {
public:
    explicit SiSdr(LayerSetup& setup)
        : Loss(setup), m_sources(setup.inputCount() / 2),
          m_length(setup.inputWithAxes(2, kMostAxes, "batch, ..., samples").back()),
          m_rows(setup.port().size() / m_length), m_zeroMean(setup.flag("zero_mean")),
          m_permute(setup.flag("permute")) {
        const Value& target = setup.table().at("target");
        const std::size_t estimates = setup.table().at("prediction").asNames().size();
        if (target.asNames().size() != estimates) {
            fail(target.place(), "there are {} predictions, but {} targets", estimates,
                 target.asNames().size());
        }
        for (int i = 1; i < setup.inputCount(); ++i) {
            requireAgreement(setup, 0, i);
        }
        Signature& signature = setup.signature;
        signature.kept = m_rows * m_sources;
        signature.forwardScratch = 3 * m_length * setup.threads();
        signature.backwardScratch = signature.forwardScratch;
        signature.cost = costOfRow() * static_cast<double>(m_rows);
    }

    void forward(const Pass& pass) override {
        const Index rows = counted(pass, m_rows);
        const double total = pass.cpu().sum(rows, costOfRow(), [&](Part part) {
            double sum = 0;
            for (Index row = part.begin; row < part.end; ++row) {
                sum += assign(pass, part, row);
            }
            return sum;
        });
        report(pass, -total / static_cast<double>(rows * m_sources));
    }

    void backward(const Pass& pass) override {
        const double factor = -weight(pass) / static_cast<double>(m_rows * m_sources);
        pass.cpu().split(m_rows, costOfRow(), [&](Part part) {
            for (Index row = part.begin; row < part.end; ++row) {
                const auto gradient = [&](int input) {
                    float* all = pass.inputGradient(input);
                    return all != nullptr ? all + row * m_length : nullptr;
                };
                for (int target = 0; target < m_sources; ++target) {
                    const auto estimate = static_cast<int>(pass.kept()[row * m_sources + target]);
                    compare(pass, part, row, estimate, target)
                        .gradients(factor, gradient(estimate), gradient(m_sources + target));
                }
            }
        });
    }

private:
    double costOfRow() const {
        return 4 * kTouchCost * static_cast<double>(m_length) * m_sources *
               (m_permute ? m_sources : 1);
    }

    Comparison compare(const Pass& pass, Part part, Index row, int estimate, int target) const {
        return {pass.kernels(),
                pass.input(estimate) + row * m_length,
                pass.input(m_sources + target) + row * m_length,
                m_length,
                m_zeroMean,
                pass.scratch() + 3 * m_length * part.number};
    }

    /// Picks a row's assignment, and returns its sum of decibels.
    double assign(const Pass& pass, Part part, Index row) const {
        std::array<std::array<double, kMostSources>, kMostSources> scores{};
        for (int target = 0; target < m_sources; ++target) {
            for (int estimate = 0; estimate < m_sources; ++estimate) {
                if (m_permute || estimate == target) {
                    scores[target][estimate] =
                        compare(pass, part, row, estimate, target).decibels();
                }
            }
        }
        std::array<int, kMostSources> order{};
        std::iota(order.begin(), order.end(), 0);
        std::optional<double> best;
        do {
            double sum = 0;
            for (int target = 0; target < m_sources; ++target) {
                sum += scores[target][order[target]];
            }
            if (!best || sum > *best) {
                best = sum;
                std::copy_n(order.begin(), m_sources, pass.kept() + row * m_sources);
            }
        } while (m_permute && std::next_permutation(order.begin(), order.begin() + m_sources));
        return *best;
    }

    int m_sources;
    Index m_length;
    Index m_rows;
    bool m_zeroMean;
    bool m_permute;
};

} // namespace

std::vector<LayerType> separationLosses() {
    return {{"si_sdr",
             "Minus the mean scale-invariant signal-to-distortion ratio, in dB",
             {{"prediction", "", "A layer or submodel, or a list of up to 8"},
              {"target", "", "As many fields or layers"},
              {"zero_mean", "true", "Whether each waveform's mean is taken off first"},
              {"permute", "false", "Whether each example takes its best assignment"}},
             makeLayer<SiSdr>,
             2,
             2 * kMostSources}};
}

} // namespace thaw
