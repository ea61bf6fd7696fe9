#pragma once

#include "core/engine/kernels/product.h"
#include "core/engine/layers/correlation.h"

namespace thaw {

/// Winograd's minimal filtering for windows of 3 by 3: a tile of 2 by 2 outputs takes 16 products
/// in place of 36, and one of 4 by 4 takes 36 in place of 144. Tiles and weights are transformed
/// into so many planes, and each plane is one matrix product for each group of channels.
class WinogradCorrelation final : public Correlation {
public:
    /// Whether it applies and pays. The number of images plays no part, here or in the choice of
    /// the tile, so that an example has the same bits in a batch of any size.
    static bool suits(const Sizes& sizes);

    WinogradCorrelation(const Sizes& sizes, const Variable& weights, int threads);

    Needs needs() const override;
    void toY(Cpu& cpu, const float* x, const Result& y, float* scratch) override;
    void toX(Cpu& cpu, const float* y, const Result& x, float* scratch) override;
    void weightGradient(Cpu& cpu, const float* x, const float* y, float* gradient,
                        float* scratch) override;

private:
    /// A correlation from one set of images to the other, with tiles laid over the latter.
    struct Way {
        bool towardsY = true;
        Tiles from;
        Tiles to;
        Index count = 0; ///< Of the tiles of all images.
        Index planes = 0;
        Index block = 0; ///< The most tiles whose planes are held at once.
        Index width = 0; ///< And the most channels of `to`.
    };

    /// The weights' planes for one direction, unless the layer is heavy.
    struct Packed {
        PackedMatrix planes;
        std::pair<std::uint64_t, TileKind> madeFor; ///< The first is the weights' version.
    };

    /// A part of the weights: channels of x and of y, or of `from` and `to`, within a group.
    struct Block {
        Index group = 0;
        Part inputs;
        Part outputs;
    };

    Way wayOf(bool towardsY, TileKind kind) const;
    Index roomOf(const Way& way) const;
    Index gradientRoom() const;
    void transformWeights(const Kernels& kernels, const Way& way, Block block, float* planes,
                          Index rowStep) const;
    const PackedMatrix& packed(Cpu& cpu, const Way& way);
    void apply(Cpu& cpu, bool towardsY, const float* from, const Result& to, float* scratch);
    void sumBlock(const Cpu& cpu, Part tiles, Block block, const float* x, const float* y,
                  float* room, float* gradient) const;

    Sizes m_sizes;
    const Variable& m_weights;
    Index m_xGroup; ///< Channels in a group.
    Index m_yGroup;
    int m_threads;
    TileKind m_kind;
    /// The weights' planes would not stay in a cache, so pieces of them are made where needed.
    bool m_heavy;
    std::array<Packed, 2> m_packed;
    std::vector<Offset> m_tapsFirst;
};

} // namespace thaw
