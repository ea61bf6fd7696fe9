#pragma once

#include "core/engine/layers/correlation.h"

namespace thaw {

/// Each channel meets only itself. Common windows slide along rows; for others, tables list the
/// taps of each pixel that fall within the image. Nothing is padded.
class DepthwiseCorrelation final : public Correlation {
public:
    static bool suits(const Sizes& sizes);

    DepthwiseCorrelation(const Sizes& sizes, const Variable& weights)
        : m_sizes(sizes), m_weights(weights) {}

    Needs needs() const override;
    void toY(Cpu& cpu, const float* x, const Result& y, float* scratch) override;
    void toX(Cpu& cpu, const float* y, const Result& x, float* scratch) override;
    void weightGradient(Cpu& cpu, const float* x, const float* y, float* gradient,
                        float* scratch) override;

private:
    /// For each pixel of one side, what reaches it from the other. It is made on first use.
    struct Table {
        std::vector<Offset> starts;
        std::vector<Offset> pixels;
        std::vector<Offset> taps;
    };

    bool slides(const Kernels& kernels) const;
    /// Calls use(row, its first pixel) for some of the rows of all images.
    template <typename Use>
    void forEachRow(bool towardsY, const float* from, Part rows, const Use& use) const;
    PixelWindows windows(bool towardsY);
    void apply(Cpu& cpu, bool towardsY, const float* from, const Result& to, float* scratch);

    Sizes m_sizes;
    const Variable& m_weights;
    Table m_toY;
    Table m_toX;
};

} // namespace thaw
