// A product in bfloat16. Its operands stay float32 in memory, and each block is rounded on its way
// into the cache, so layers need not know of it.

#include "core/engine/kernels/product_blocks.h"

namespace thaw {

namespace {

constexpr Index kMostRoundedDepth = 256;

/// Calls use(start, length) for each stretch of places that follow each other.
template <typename Use>
void forEachStretch(const Offset* places, Index count, const Use& use) {
    for (Index start = 0, end = 1; start < count; start = end++) {
        while (end < count && places[end] == places[end - 1] + 1) {
            ++end;
        }
        use(start, end - start);
    }
}

/// A block of a, or of the transpose of b, whose lines run along the depth.
struct Operand {
    Matrix matrix;
    Index lines = 0;
    Index depth = 0;
    const Offset* linePlaces = nullptr; ///< With these two, the matrix has no steps.
    const Offset* depthPlaces = nullptr;

    bool liesAlongDepth() const {
        return linePlaces == nullptr ? matrix.columnStep == 1
                                     : lines == 1 || linePlaces[1] != linePlaces[0] + 1;
    }
};

/// Gives each line a row of pairs.
void pairAlong(const Kernels& kernels, const Operand& from, float* to, Index step) {
    for (Index line = 0; from.depth % 2 != 0 && line < from.lines; ++line) {
        to[line * step + from.depth / 2] = 0;
    }
    const auto round = [&](Index start, Index length) {
        const float* first = from.matrix.data + (from.depthPlaces ? from.depthPlaces[start] : 0);
        kernels.pairColumns({first, from.matrix.rowStep, from.linePlaces, from.lines, length}, to,
                            step, start);
    };
    from.depthPlaces != nullptr ? forEachStretch(from.depthPlaces, from.depth, round)
                                : round(0, from.depth);
}

/// Gives each line a column of pairs. It writes up to a vector past the last.
void pairAcross(const Kernels& kernels, const Operand& from, float* to, Index step) {
    const auto round = [&](Index start, Index length) {
        const float* first = from.matrix.data + (from.linePlaces ? from.linePlaces[start] : 0);
        kernels.pairRows({first, from.matrix.columnStep, from.depthPlaces, from.depth, length},
                         to + start, step);
    };
    from.linePlaces != nullptr ? forEachStretch(from.linePlaces, from.lines, round)
                               : round(0, from.lines);
}

void roundBlockOfA(const Kernels& kernels, const Product& p, Index row, Part depth, float* room,
                   PanelProduct& tile) {
    const Operand a =
        p.aRows != nullptr
            ? Operand{p.a, tile.rows, depth.size(), p.aRows + row, p.aDepths + depth.begin}
            : Operand{p.a.from(row, depth.begin), tile.rows, depth.size()};
    tile.a = room;
    tile.aRowStep = tile.aDepthStep = 1;
    if (a.liesAlongDepth()) {
        pairAlong(kernels, a, room, tile.aRowStep = oddLines(tile.depth));
    } else {
        pairAcross(kernels, a, room, tile.aDepthStep = oddLines(tile.rows + kLineFloats));
    }
}

Matrix panelAt(const Product& p, Index k, Index column) {
    return p.packedB == nullptr
               ? p.b.from(k, column)
               : Matrix{p.packedB->panel(column), p.packedB->step(column)}.from(p.packedRow + k, 0);
}

/// Rounding waits for memory, so the panel after this one is fetched while `tile` is multiplied.
Fetching panelAfter(const Kernels& kernels, const Product& p, const Region& region, Part depth,
                    Index column, const PanelProduct& tile) {
    if ((column += kernels.panelWidth) >= region.columns.end) {
        column = region.columns.begin;
        depth = {depth.end, std::min(depth.end + depth.size(), region.depth.end)};
    }
    if (depth.size() == 0) {
        return {};
    }
    constexpr Index kMostLines = 16;
    const Lookahead next = lookahead(panelAt(p, depth.begin, column), depth.size(),
                                     std::min(kernels.panelWidth, region.columns.end - column));
    const Index times = piecesOf(tile.rows, 6) * piecesOf(tile.depth, Fetching::kEvery);
    return {next,
            std::min(piecesOf(next.count * piecesOf(next.length, kLineFloats), times), kMostLines)};
}

void roundPanelOfB(const Kernels& kernels, const Product& p, Part depth, Index column, float* room,
                   PanelProduct& tile) {
    const Matrix b = panelAt(p, depth.begin, column);
    tile.b = room;
    tile.bStep = roundUp(tile.columns, kernels.vectorWidth);
    if (b.columnStep == 1) {
        pairAcross(kernels, {b.transposed(), tile.columns, depth.size()}, room, tile.bStep);
        return;
    }
    float* lines = room + tile.depth * tile.bStep;
    const Index step = oddLines(tile.depth);
    for (Index first = 0; first < tile.columns; first += kernels.vectorWidth) {
        const Index count = std::min(kernels.vectorWidth, tile.columns - first);
        pairAlong(kernels, {b.from(0, first).transposed(), count, depth.size()}, lines, step);
        kernels.transpose(lines, step, count, tile.depth, room + first, tile.bStep, nullptr, true);
    }
}

} // namespace

void multiplyRounded(const Kernels& kernels, const Product& p, const Region& region,
                     float* workspace) {
    const Index depthBlock = roundUp(evenPiece(region.depth.size(), kMostRoundedDepth), 2);
    const Index mostRows = 3 * kThird / 2 / oddLines(depthBlock / 2) / 24 * 24;
    const Index rowBlock = roundUp(evenPiece(region.rows.size(), mostRows), 24);
    Fetching fetching;
    PanelProduct tile{.fetching = &fetching};
    for (Index row = region.rows.begin; row < region.rows.end; row += rowBlock) {
        tile.rows = std::min(rowBlock, region.rows.end - row);
        for (Index k = region.depth.begin; k < region.depth.end; k += depthBlock) {
            const Part depth{k, std::min(k + depthBlock, region.depth.end)};
            tile.depth = piecesOf(depth.size(), 2);
            tile.accumulate = p.accumulate || k > region.depth.begin;
            roundBlockOfA(kernels, p, row, depth, workspace + kThird, tile);
            for (Index column = region.columns.begin; column < region.columns.end;
                 column += kernels.panelWidth) {
                tile.columns = std::min(kernels.panelWidth, region.columns.end - column);
                roundPanelOfB(kernels, p, depth, column, workspace, tile);
                fetching = panelAfter(kernels, p, region, depth, column, tile);
                multiplyInto(kernels.multiplyPairs, p, tile, row, column,
                             depth.end == region.depth.end);
            }
        }
    }
}

} // namespace thaw
