#include "core/engine/kernels/arrays.h"
#include "core/engine/losses/loss.h"

#include <array>

namespace thaw {

namespace {

enum class Measure { Square, Magnitude, Huber, Logistic };

/// The mean of a measure of each number of the prediction against the target's. It works on blocks
/// that stay in the nearest cache.
class ElementLoss final : public Loss {
public:
    ElementLoss(LayerSetup& setup, Measure measure)
        : Loss(setup), m_measure(measure), m_count(setup.port().size()),
          m_delta(static_cast<float>(setup.type() == "huber" ? setup.number("delta", 1e-30) : 1)) {
        if (setup.inputCount() == 2) {
            requireAgreement(setup, 0, 1);
        } else {
            m_constant.assign(kBlock, static_cast<float>(setup.number("target")));
        }
        setup.signature.cost = 2 * kTouchCost * static_cast<double>(m_count);
    }

    void forward(const Pass& pass) override {
        const Index count = counted(pass, m_count);
        const double total = pass.cpu().sum(count, 2 * kTouchCost, [&](Part part) {
            double sum = 0;
            for (Index at = part.begin; at < part.end; at += kBlock) {
                const Index size = std::min(kBlock, part.end - at);
                float* room = pass.cpu().workspace(part.number);
                sum += skipsVoid() ? sumWithoutVoid(pass, at, room, size)
                                   : sumOfBlock(pass.kernels(), pass.input() + at, target(pass, at),
                                                room, size);
            }
            return sum;
        });
        const auto judged = static_cast<double>(present(pass, count));
        const double share = judged / static_cast<double>(count);
        report(pass, total / std::max(judged, 1.0), 0, share, share);
    }

    void backward(const Pass& pass) override {
        const Kernels& kernels = pass.kernels();
        const float share = weight(pass) /
                            static_cast<float>(std::max<Index>(present(pass, m_count), 1)) *
                            (m_measure == Measure::Square ? 2.0F : 1.0F);
        float* dPrediction = pass.inputGradient(0);
        float* dTarget = pass.inputCount == 2 ? pass.inputGradient(1) : nullptr;
        pass.cpu().split(m_count, 2 * kTouchCost, [&](Part part) {
            float* slopes = pass.cpu().workspace(part.number);
            for (Index at = part.begin; at < part.end; at += kBlock) {
                const Index count = std::min(kBlock, part.end - at);
                const float* x = pass.input() + at;
                slopesOfBlock(kernels, x, target(pass, at), slopes, count);
                for (Index i = 0; skipsVoid() && i < count; ++i) {
                    slopes[i] = isVoid(pass, at + i) ? 0 : slopes[i];
                }
                if (dPrediction != nullptr) {
                    kernels.pointwise({Function::Affine, share}, slopes, dPrediction + at, count);
                }
                if (dTarget != nullptr) {
                    kernels.pointwise({Function::Affine, -share},
                                      m_measure == Measure::Logistic ? x : slopes, dTarget + at,
                                      count);
                }
            }
        });
    }

private:
    using Function = Pointwise::Kind;
    static constexpr Index kBlock = 2048;

    const float* target(const Pass& pass, Index at) const {
        return m_constant.empty() ? pass.input(1) + at : m_constant.data();
    }

    double sumWithoutVoid(const Pass& pass, Index at, float* room, Index count) const {
        std::array<float, kBlock> x{};
        std::array<float, kBlock> t{};
        Index kept = 0;
        for (Index i = at; i < at + count; ++i) {
            if (!isVoid(pass, i)) {
                x[kept] = pass.input()[i];
                t[kept++] = pass.input(1)[i];
            }
        }
        return kept > 0 ? sumOfBlock(pass.kernels(), x.data(), t.data(), room, kept) : 0;
    }

    double sumOfBlock(const Kernels& kernels, const float* x, const float* t, float* room,
                      Index count) const {
        float* other = room + kBlock;
        if (m_measure == Measure::Logistic) {
            // max(x, 0) - x * t + log(1 + exp(-|x|)), which neither overflows nor cancels.
            kernels.pointwise({Function::Relu}, x, room, count);
            kernels.arithmetic(Arithmetic::Multiply, x, t, other, count);
            kernels.arithmetic(Arithmetic::Subtract, room, other, room, count);
            kernels.pointwise({Function::Abs}, x, other, count);
            kernels.pointwise({Function::Affine, -1}, other, other, count);
            kernels.pointwise({Function::Softplus}, other, other, count);
            return kernels.sum(room, count) + kernels.sum(other, count);
        }
        kernels.arithmetic(Arithmetic::Subtract, x, t, room, count);
        if (m_measure == Measure::Square) {
            return kernels.dot(room, room, count);
        }
        if (m_measure == Measure::Magnitude) {
            kernels.pointwise({Function::Abs}, room, room, count);
            return kernels.sum(room, count);
        }
        // With c the difference d held within delta, Huber's loss is c * d - c * c / 2.
        kernels.pointwise({Function::Clamp, -m_delta, m_delta}, room, other, count);
        return kernels.dot(other, room, count) - kernels.dot(other, other, count) / 2;
    }

    /// The derivatives by the prediction; half of them for the square.
    void slopesOfBlock(const Kernels& kernels, const float* x, const float* t, float* slopes,
                       Index count) const {
        if (m_measure == Measure::Logistic) {
            kernels.pointwise({Function::Sigmoid}, x, slopes, count);
            x = slopes;
        }
        kernels.arithmetic(Arithmetic::Subtract, x, t, slopes, count);
        if (m_measure == Measure::Huber) {
            kernels.pointwise({Function::Clamp, -m_delta, m_delta}, slopes, slopes, count);
        } else if (m_measure == Measure::Magnitude) {
            std::fill_n(slopes + kBlock, count, 1.0F);
            kernels.pointwiseBack({Function::Abs}, slopes, slopes + kBlock, slopes, count);
        }
    }

    Measure m_measure;
    Index m_count;
    float m_delta;
    Floats m_constant; ///< A block of the target, if that is a number.
};

} // namespace

std::vector<LayerType> elementLosses() {
    const std::vector<Setting> settings{{"prediction", "", "A layer or submodel"},
                                        {"target", "", "A field, a layer or a number"}};
    std::vector<Setting> huber = settings;
    huber.push_back({"delta", "1", "Where the square gives way to the magnitude"});
    return {{"mse", "The mean squared difference", settings,
             makeLayer<ElementLoss, Measure::Square>, 1, 2},
            {"mae", "The mean magnitude of the difference", settings,
             makeLayer<ElementLoss, Measure::Magnitude>, 1, 2},
            {"huber", "Squared for small differences, and linear for large ones", huber,
             makeLayer<ElementLoss, Measure::Huber>, 1, 2},
            {"binary_cross_entropy", "Logits, or a sigmoid of them, against probabilities",
             settings, makeLayer<ElementLoss, Measure::Logistic>, 1, 2}};
}

} // namespace thaw
