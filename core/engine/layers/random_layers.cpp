#include "core/engine/graph/layer_setup.h"
#include "core/engine/kernels/arrays.h"
#include "core/engine/layers/families.h"

#include <cmath>

namespace thaw {

namespace {

class Dropout final : public Layer {
public:
    explicit Dropout(LayerSetup& setup)
        : m_rate(setup.number("rate", 0, 1)), m_count(setup.port().size()) {
        setup.followLayout();
        setup.setOutput(setup.input());
        setup.signature.summary = fmt::format("Dropout {}", m_rate);
        setup.signature.random = m_rate > 0;
        setup.signature.inPlace = true;
        setup.signature.cost = kFunctionCost * static_cast<double>(m_count);
    }

    void forward(const Pass& pass) override { drop(pass, pass.input(), pass.output()); }

    void backward(const Pass& pass) override {
        drop(pass, pass.outputGradient(), pass.inputGradient());
    }

private:
    /// The mask is drawn again for the backward pass, which spares keeping it.
    void drop(const Pass& pass, const float* from, float* to) const {
        if (!pass.settings->training || m_rate == 0) {
            if (from != to) {
                arrays::copy(pass.cpu(), from, to, m_count);
            }
            return;
        }
        constexpr Index kBlock = 256;
        constexpr int kBits = 16;
        constexpr int kPerDraw = 64 / kBits;
        const Random stream = pass.random();
        const auto threshold = static_cast<int>(std::lround(m_rate * (1 << kBits)));
        const std::array factors{0.0F, m_rate < 1 ? static_cast<float>(1 / (1 - m_rate)) : 0};
        pass.cpu().splitNumbers(m_count, kFunctionCost, [&](Part part) {
            std::array<float, kBlock> mask{};
            for (Index at = part.begin; at < part.end; at += kBlock) {
                const Index count = std::min(kBlock, part.end - at);
                for (Index i = 0; i < count; i += kPerDraw) {
                    std::uint64_t bits = stream.bits((at + i) / kPerDraw);
                    for (int j = 0; j < kPerDraw; ++j, bits >>= kBits) {
                        mask[i + j] =
                            factors[static_cast<std::uint16_t>(bits) >= threshold ? 1 : 0];
                    }
                }
                pass.kernels().arithmetic(Arithmetic::Multiply, from + at, mask.data(), to + at,
                                          count);
            }
        });
    }

    double m_rate;
    Index m_count;
};

class Noise final : public Layer {
public:
    explicit Noise(LayerSetup& setup) {
        setup.setOutput(withBatch(setup.batchSize(), setup.sizes("shape")));
        m_count = setup.signature.output.size();
        setup.signature.output.batched = true;
        setup.signature.random = true;
        setup.signature.cost = kCost * static_cast<double>(m_count);
    }

    void forward(const Pass& pass) override {
        const Random stream = pass.random();
        pass.cpu().forEach(m_count, kCost, [&](Index i) { pass.output()[i] = stream.normal(i); });
    }

    void backward(const Pass& /*pass*/) override {}

private:
    static constexpr double kCost = 32 * kFunctionCost;
    Index m_count = 0;
};

/// Noise takes nothing from an input, so no gradient goes to one either.
std::unique_ptr<Layer> makeNoise(LayerSetup& setup) {
    setup.signature.passage = Passage::Stopped;
    return makeLayer<Noise>(setup);
}

} // namespace

LayerTypes randomLayers() {
    return {{"dropout",
             "In training, zeroes numbers at random and scales up the rest",
             {{"rate", "0.5", "The share that is zeroed"}},
             makeLayer<Dropout>},
            {"noise",
             "Standard normal numbers, new at each step; needs no input",
             {{"shape", "", "Of one example"}},
             makeNoise,
             0,
             1}};
}

} // namespace thaw
