#pragma once

#include "core/engine/layers/direct_correlation.h"

namespace thaw {

/// Each channel meets only itself, or the few of its group. Common windows slide along rows; for
/// others, tables list the taps of each pixel that fall within the image. Nothing is padded.
class DepthwiseCorrelation final : public Correlation {
public:
    static bool suits(const Sizes& sizes);

    DepthwiseCorrelation(const Sizes& sizes, const Variable& weights);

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

    Index turnStep() const;
    bool slides(const Kernels& kernels) const;
    /// Calls use(place in the weights, place in a SlidingRow's) for each weight.
    template <typename Use>
    void forEachWeight(Cpu& cpu, bool towardsY, const Use& use) const;
    /// Calls use(row, its first pixel) for some of the rows of all images.
    template <typename Use>
    void forEachRow(bool towardsY, const float* from, Part rows, const Use& use) const;
    PixelWindows windows(bool towardsY);
    void apply(Cpu& cpu, bool towardsY, const float* from, const Result& to, float* scratch);

    Sizes m_sizes;
    const Variable& m_weights;
    Index m_group;
    std::optional<DirectCorrelation> m_direct; ///< For groups, where the kernels cannot slide.
    Table m_toY;
    Table m_toX;
};

} // namespace thaw
