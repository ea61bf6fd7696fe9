#pragma once

#include "core/engine/layers/correlation.h"

namespace thaw {

/// Each channel meets only itself. Tables list the taps of each pixel that fall within the image,
/// so nothing is padded.
class DepthwiseCorrelation final : public Correlation {
public:
    static bool suits(const Sizes& sizes);

    DepthwiseCorrelation(const Sizes& sizes, const Variable& weights)
        : m_sizes(sizes), m_weights(weights) {}

    Needs needs() const override;
    void toY(Cpu& cpu, const float* x, float* y, const float* bias, float* scratch) override;
    void toX(Cpu& cpu, const float* y, float* x, const float* bias, float* scratch) override;
    void weightGradient(Cpu& cpu, const float* x, const float* y, float* gradient,
                        float* scratch) override;

private:
    /// For each pixel of one side, what reaches it from the other. It is made on first use.
    struct Table {
        std::vector<Offset> starts;
        std::vector<Offset> pixels;
        std::vector<Offset> taps;
    };

    PixelWindows windows(bool towardsY);
    void apply(Cpu& cpu, bool towardsY, const float* from, float* to, const float* bias,
               float* scratch);

    Sizes m_sizes;
    const Variable& m_weights;
    Table m_toY;
    Table m_toX;
};

} // namespace thaw
