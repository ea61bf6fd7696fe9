#pragma once

#include "core/engine/kernels/product.h"
#include "core/engine/layers/correlation.h"

namespace thaw {

/// Winograd's minimal filtering F(2x2, 3x3): a tile of 2 by 2 outputs takes 16 products in place of
/// 36. Tiles and weights are transformed into 16 planes, and each plane is one matrix product. This
/// smallest tile only adds and halves, so it is about as exact as the direct sum.
class WinogradCorrelation final : public Correlation {
public:
    /// Whether it applies and pays. The number of images plays no part, so that an example has the
    /// same bits in a batch of any size.
    static bool suits(const Sizes& sizes);

    WinogradCorrelation(const Sizes& sizes, const Variable& weights, int threads);

    Needs needs() const override;
    void toY(Cpu& cpu, const float* x, float* y, Finish finish, float* scratch) override;
    void toX(Cpu& cpu, const float* y, float* x, Finish finish, float* scratch) override;
    void weightGradient(Cpu& cpu, const float* x, const float* y, float* gradient,
                        float* scratch) override;

private:
    struct Images {
        Index height = 0;
        Index width = 0;
        Index channels = 0;
    };

    /// A correlation from one set of images to the other, with tiles laid over the latter.
    struct Direction {
        Images from;
        Images to;
        std::array<Index, 2> padding{};
        Index across = 0; ///< Tiles in a row.
        Index each = 0;   ///< Tiles in an image.
        PackedMatrix planes;
        std::uint64_t version = 0;

        Direction(Images source, Images target, std::array<Index, 2> before);

        /// The pixels of the square of `Side` by `Side` that belongs to a tile: 4 in `from`, or 2
        /// in `to`. Those outside the image are `outside`.
        template <int Side, typename Number>
        std::array<Number*, Side * Side> pixels(Number* images, Index tile, Number* outside) const;
    };

    Index planeStep(Index channels) const;
    Index roomOfPart() const;
    Index sumsSize() const;
    Index gradientShares() const;
    void packToY(Cpu& cpu);
    void apply(Cpu& cpu, const Direction& way, const float* from, float* to, Finish finish,
               float* scratch) const;
    void sumTiles(const Cpu& cpu, int part, Part tiles, const float* x, const float* y, float* room,
                  float* sums) const;

    const Variable& m_weights;
    Index m_images;
    int m_threads;
    Direction m_toY;
    Direction m_toX;
    Index m_block; ///< Tiles whose planes stay in the cache together.
    Floats m_zeros;
    std::vector<Offset> m_tapsFirst;
};

} // namespace thaw
