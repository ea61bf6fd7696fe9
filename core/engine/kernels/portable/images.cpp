#include "core/engine/kernels/portable/strips.h"
#include "core/engine/kernels/tile_matrices.h"

#include <array>

namespace thaw::baseline {

namespace {

/// Calls body(at, place of the output, first, end) with the entries of each output's window.
template <typename Body>
void forWindows(const PixelWindows& w, const Body& body) {
    for (Index output = 0; output < w.outputs; ++output) {
        forStrips(w.channels, [&](StripPlace at) {
            body(at, output * w.channels, w.starts[output], w.starts[output + 1]);
        });
    }
}

void maxPool(const PixelWindows& w, const float* x, float* y, float* winners) {
    forWindows(w, [&](StripPlace at, Index output, Offset first, Offset end) {
        Strip best = at(x + w.pixels[first]);
        Strip winner = Strip::Zero();
        for (Offset i = first + 1; i < end; ++i) {
            const Strip pixel = at(x + w.pixels[i]);
            // A NaN wins and stays. Minus infinity is a mask, and loses.
            const Strip lead = pixel.binaryExpr(Strip(pixel - best), [](float number, float gain) {
                return std::isnan(number) ? 1 : gain;
            });
            winner = wherePositive(lead, Strip::Constant(static_cast<float>(i - first)), winner);
            best = wherePositive(lead, pixel, best);
        }
        at.put(y + output, best);
        if (winners != nullptr) {
            at.put(winners + output, winner);
        }
    });
}

void averagePool(const PixelWindows& w, const float* x, float* y) {
    forWindows(w, [&](StripPlace at, Index output, Offset first, Offset end) {
        Strip total = Strip::Zero();
        for (Offset i = first; i < end; ++i) {
            total += at(x + w.pixels[i]);
        }
        at.put(y + output, total * w.factors[output / w.channels]);
    });
}

void poolBack(const PixelWindows& w, const float* dy, const float* winners, float* dx) {
    std::fill_n(dx, w.inputs * w.channels, 0.0F);
    forWindows(w, [&](StripPlace at, Index output, Offset first, Offset end) {
        for (Offset i = first; i < end; ++i) {
            Strip share = at(dy + output);
            if (winners != nullptr) {
                share = wherePositive(
                    1 - (at(winners + output) - static_cast<float>(i - first)).abs(), share);
            } else {
                share *= w.factors[output / w.channels];
            }
            at.put(dx + w.pixels[i], at(dx + w.pixels[i]) + share);
        }
    });
}

void depthwise(const PixelWindows& w, const float* x, const float* weights, const float* bias,
               float* y) {
    forWindows(w, [&](StripPlace at, Index output, Offset first, Offset end) {
        Strip total = at(bias);
        for (Offset i = first; i < end; ++i) {
            total += at(x + w.pixels[i]) * at(weights + w.taps[i]);
        }
        at.put(y + output, total);
    });
}

void depthwiseBack(const PixelWindows& w, const float* x, const float* dy, float* sums) {
    forWindows(w, [&](StripPlace at, Index output, Offset first, Offset end) {
        for (Offset i = first; i < end; ++i) {
            at.put(sums + w.taps[i], at(sums + w.taps[i]) + at(x + w.pixels[i]) * at(dy + output));
        }
    });
}

/// Multiplies a square from both sides by the tiles' matrix or, going `back`, by its transpose.
template <typename Read, typename Write>
void transformSquare(const Tiles& t, bool back, const Read& read, const Write& write) {
    const TileMatrix& m = kTileMatrices[static_cast<int>(t.kind)][static_cast<int>(t.part)];
    const auto [from, to] = back ? std::pair(m.planes, m.pixels) : std::pair(m.pixels, m.planes);
    using Line = std::array<Strip, 6>;
    const auto along = [&, count = from](const Line& line, int result) {
        Strip sum = Strip::Zero();
        for (int i = 0; i < count; ++i) {
            if (const float factor = back ? m.entries[i][result] : m.entries[result][i];
                factor != 0) {
                sum += factor * line[i];
            }
        }
        return sum;
    };
    std::array<Line, 6> columns;
    for (int row = 0; row < from; ++row) {
        Line line;
        for (int column = 0; column < from; ++column) {
            line[column] = read(row, column, row * m.planes + column);
        }
        for (int column = 0; column < to; ++column) {
            columns[column][row] = along(line, column);
        }
    }
    for (int i = 0; i < to * to; ++i) {
        write(i / to, i % to, i, along(columns[i % to], i / to));
    }
}

/// Calls body(at, place among the planes, pixel) for each tile. pixel(images, row, column) is null
/// outside the image.
template <typename Body>
void forTiles(const Tiles& t, const Body& body) {
    for (Index tile = t.first; tile < t.first + t.count; ++tile) {
        const Index image = tile / (t.down * t.across);
        const Index top = tile / t.across % t.down * t.side - t.top;
        const Index left = tile % t.across * t.side - t.left;
        const auto pixel = [&](auto* images, Index row, Index column) {
            row += top;
            column += left;
            const bool inside = row >= 0 && row < t.height && column >= 0 && column < t.width;
            return inside ? images + ((image * t.height + row) * t.width + column) * t.pixelStep
                          : nullptr;
        };
        forStrips(t.channels,
                  [&](StripPlace at) { body(at, (tile - t.first) * t.tileStep, pixel); });
    }
}

__attribute__((flatten)) void toPlanes(const Tiles& t, const float* images, float* planes) {
    forTiles(t, [&](StripPlace at, Index tile, const auto& pixel) {
        transformSquare(
            t, false, [&](int row, int column, int) { return at(pixel(images, row, column)); },
            [&](int, int, int plane, const Strip& v) {
                at.put(planes + tile + plane * t.planeStep, v);
            });
    });
}

__attribute__((flatten)) void fromPlanes(const Tiles& t, const float* planes, float* images,
                                         const float* bias) {
    forTiles(t, [&](StripPlace at, Index tile, const auto& pixel) {
        transformSquare(
            t, true, [&](int, int, int plane) { return at(planes + tile + plane * t.planeStep); },
            [&](int row, int column, int, const Strip& v) {
                if (float* target = pixel(images, row, column)) {
                    at.put(target, v + at(bias));
                }
            });
    });
}

} // namespace

void addImages(Kernels& kernels) {
    kernels.maxPool = maxPool;
    kernels.averagePool = averagePool;
    kernels.poolBack = poolBack;
    kernels.depthwise = depthwise;
    kernels.depthwiseBack = depthwiseBack;
    kernels.toPlanes = toPlanes;
    kernels.fromPlanes = fromPlanes;
}

} // namespace thaw::baseline
