#pragma once

#include "core/engine/kernels/product.h"
#include "core/engine/layers/correlation.h"

namespace thaw {

/// Works for any window. Images are read through tables of positions, so they are padded but never
/// unfolded.
class DirectCorrelation final : public Correlation {
public:
    DirectCorrelation(const Sizes& sizes, const Variable& weights);

    Needs needs() const override;
    void toY(Cpu& cpu, const float* x, const Result& y, float* scratch) override;
    void toX(Cpu& cpu, const float* y, const Result& x, float* scratch) override;
    void weightGradient(Cpu& cpu, const float* x, const float* y, float* gradient,
                        float* scratch) override;

private:
    /// Images with a border of zeros.
    struct Frame {
        std::array<Index, 2> size{};
        std::array<Index, 2> before{};
        std::array<Index, 2> padded{};
        Index channels = 0;

        /// Of one padded image, or 0 if it has no border and is read where it is.
        Index floats() const;
        Offset offset(Index image, Index row, Index column) const;
    };

    /// One product for each group: some output pixels, and the taps that reach them.
    struct Stencil {
        std::vector<Offset> rows;
        std::vector<Offset> outputs; ///< Empty if they follow each other.
        std::vector<Offset> depths;
        Shape taps;
        std::vector<PackedMatrix> packed;
    };

    const float* framed(Cpu& cpu, const Frame& frame, const float* images, float* room) const;
    void prepareToY(Cpu& cpu);
    void prepareToX(Cpu& cpu);
    Stencil listPhase(Index phaseDown, Index phaseAcross) const;
    void packPhase(Cpu& cpu, Stencil& phase) const;
    void apply(Cpu& cpu, const Stencil& stencil, const float* from, const Result& to,
               bool towardsY) const;

    Sizes m_sizes;
    const Variable& m_weights;
    Index m_xGroup; ///< Channels in a group.
    Index m_yGroup;
    Frame m_xFrame;
    Frame m_yFrame;
    Stencil m_toY;
    /// Along an axis, the pixels of x with one remainder by the stride are reached by the same
    /// taps.
    std::vector<Stencil> m_toX;
    /// For each weight of an output channel, in their order (channel, tap), its place in the order
    /// (tap, channel).
    std::vector<Offset> m_tapsFirst;
    std::vector<Offset> m_channelsFirst; ///< Its inverse, times the channels of a group of y.
    std::uint64_t m_toYVersion = 0;
    std::uint64_t m_toXVersion = 0;
};

} // namespace thaw
