#include "core/engine/kernels/tile_matrices.h"
#include "core/engine/kernels/vector/vec.h"

namespace thaw::THAW_BUILD {

namespace {

#define THAW_UNROLL_SIDE _Pragma("GCC unroll 6")

/// Goes through a square, line by line.
template <typename Number>
struct Walk {
    Number* line;
    Index step;
    Index lineStep;
    Number* here = nullptr;

    /// The empty statement keeps the compiler from working out all places ahead, and spilling them.
    THAW_INLINE Number* next(bool newLine) {
        here = newLine ? line : here + step;
        line += newLine ? lineStep : 0;
        asm volatile("" : "+r"(here), "+r"(line));
        return here;
    }
};

/// One of the matrices or, on the way `Back`, its transpose. All loops over it are unrolled, so
/// that its zeros and ones cost nothing.
template <TileKind Kind, TilePart Part, bool Back>
struct Transform {
    static constexpr TileMatrix kMatrix =
        kTileMatrices[static_cast<int>(Kind)][static_cast<int>(Part)];
    static constexpr int kFrom = Back ? kMatrix.planes : kMatrix.pixels;
    static constexpr int kTo = Back ? kMatrix.pixels : kMatrix.planes;

    /// Number `to` of the line whose numbers `read` gives.
    template <typename Read>
    static THAW_INLINE Vec along(int to, Read read) {
        Vec sum{};
        bool empty = true;
        THAW_UNROLL_SIDE for (int i = 0; i < kFrom; ++i) {
            const int from = Part == TilePart::Inputs ? kFrom - 1 - i : i; // A 1 comes first.
            const float factor = Back ? kMatrix.entries[from][to] : kMatrix.entries[to][from];
            if (factor == 1) {
                sum = empty ? read(from) : sum + read(from);
            } else if (factor != 0) {
                sum = empty ? factor * read(from) : fused(splat(factor), read(from), sum);
            }
            empty = empty && factor == 0;
        }
        return sum;
    }

    /// Reads all of it row by row, and then writes it column by column.
    template <typename Read, typename Write>
    static THAW_INLINE void square(Read read, Write write) {
        Vec halfway[kFrom][kTo];
        THAW_UNROLL_SIDE for (int row = 0; row < kFrom; ++row) {
            Vec line[kFrom];
            THAW_UNROLL_SIDE for (int column = 0; column < kFrom; ++column) {
                line[column] = read(row, column);
            }
            THAW_UNROLL_SIDE for (int column = 0; column < kTo; ++column) {
                halfway[row][column] = along(column, [&](int i) { return line[i]; });
            }
        }
        THAW_UNROLL_SIDE for (int column = 0; column < kTo; ++column) {
            THAW_UNROLL_SIDE for (int row = 0; row < kTo; ++row) {
                write(row, column, along(row, [&](int i) { return halfway[i][column]; }));
            }
        }
    }
};

/// Calls body(at, place among the planes, place in the images, inside(row, column)) for the
/// channels of each tile, whose square has `Pixels` on a side.
template <int Pixels, typename Body>
THAW_INLINE void sweepTiles(const Tiles& t, Body body) {
    const Index rowStep = t.width * t.pixelStep;
    Index image = t.first / (t.down * t.across);
    Index down = t.first / t.across % t.down;
    Index across = t.first % t.across;
    for (Index tile = 0; tile < t.count; ++tile) {
        const Index top = down * t.side - t.top;
        const Index left = across * t.side - t.left;
        const Index corner = (image * t.height + top) * rowStep + left * t.pixelStep;
        const auto sweepWith = [&](auto inside) {
            sweep(t.channels, [&](auto at) { body(at, tile * t.tileStep, corner, inside); });
        };
        if (top >= 0 && left >= 0 && top + Pixels <= t.height && left + Pixels <= t.width) {
            sweepWith([](int /*row*/, int /*column*/) { return true; });
        } else {
            const auto within = [](Index start, Index size) {
                return ((1 << lesser(Pixels, size - start < 0 ? 0 : size - start)) - 1) &
                       -(1 << lesser(Pixels, start < 0 ? -start : 0));
            };
            sweepWith([rows = within(top, t.height), columns = within(left, t.width)](int row,
                                                                                      int column) {
                return (rows >> row & 1) != 0 && (columns >> column & 1) != 0;
            });
        }
        if (++across == t.across) {
            across = 0;
            down = down + 1 == t.down ? 0 : down + 1;
            image += down == 0 ? 1 : 0;
        }
    }
}

template <TileKind Kind, TilePart Part>
THAW_KERNEL __attribute__((noinline)) void spreadOverPlanes(const Tiles& given, const float* images,
                                                            float* planes) {
    using Way = Transform<Kind, Part, false>;
    const Tiles tiles = given;
    sweepTiles<Way::kFrom>(tiles, [&](auto at, Index tile, Index corner, auto inside) {
        Walk<const float> from{images + corner, tiles.pixelStep, tiles.width * tiles.pixelStep};
        Walk<float> to{planes + tile, Way::kTo * tiles.planeStep, tiles.planeStep};
        Way::square(
            [&](int row, int column) {
                const float* pixel = from.next(column == 0);
                return inside(row, column) ? at(pixel) : Vec{};
            },
            [&](int row, int /*column*/, Vec v) { at.put(to.next(row == 0), v); });
    });
}

template <TileKind Kind, TilePart Part>
THAW_KERNEL __attribute__((noinline)) void gatherFromPlanes(const Tiles& given, const float* planes,
                                                            float* images, const float* bias) {
    using Way = Transform<Kind, Part, true>;
    const Tiles tiles = given;
    sweepTiles<Way::kTo>(tiles, [&](auto at, Index tile, Index corner, auto inside) {
        const Vec offset = bias != nullptr ? at(bias) : Vec{};
        Walk<const float> from{planes + tile, tiles.planeStep, Way::kFrom * tiles.planeStep};
        Walk<float> to{images + corner, tiles.width * tiles.pixelStep, tiles.pixelStep};
        Way::square([&](int /*row*/, int column) { return at(from.next(column == 0)); },
                    [&](int row, int column, Vec v) {
                        float* pixel = to.next(row == 0);
                        if (inside(row, column)) {
                            at.put(pixel, v + offset);
                        }
                    });
    });
}

/// Calls `use` with the tiles' kind as a constant.
template <typename Use>
THAW_INLINE void withKind(const Tiles& tiles, Use use) {
    if (tiles.kind == TileKind::Small) {
        use.template operator()<TileKind::Small>();
    } else if (tiles.kind == TileKind::Large) {
        use.template operator()<TileKind::Large>();
    } else {
        use.template operator()<TileKind::WholeImage>();
    }
}

void toPlanes(const Tiles& tiles, const float* images, float* planes) {
    withKind(tiles, [&]<TileKind Kind>() {
        if (tiles.part == TilePart::Inputs) {
            spreadOverPlanes<Kind, TilePart::Inputs>(tiles, images, planes);
        } else if (tiles.part == TilePart::Outputs) {
            spreadOverPlanes<Kind, TilePart::Outputs>(tiles, images, planes);
        } else {
            spreadOverPlanes<Kind, TilePart::Weights>(tiles, images, planes);
        }
    });
}

void fromPlanes(const Tiles& tiles, const float* planes, float* images, const float* bias) {
    withKind(tiles, [&]<TileKind Kind>() {
        if (tiles.part == TilePart::Outputs) {
            gatherFromPlanes<Kind, TilePart::Outputs>(tiles, planes, images, bias);
        } else {
            gatherFromPlanes<Kind, TilePart::Weights>(tiles, planes, images, bias);
        }
    });
}

} // namespace

void addTileKernels(Kernels& kernels) {
    kernels.toPlanes = toPlanes;
    kernels.fromPlanes = fromPlanes;
}

} // namespace thaw::THAW_BUILD
