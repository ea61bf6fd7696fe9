#include "core/engine/kernels/product.h"

#include "core/engine/kernels/product_blocks.h"
#include "core/engine/kernels/sparse_product.h"

namespace thaw {

namespace {

// Blocks of a of these sizes stay in the second-level cache together with a panel of b.
constexpr Index kMostDepth = 512;
constexpr Index kMostBlock = Index{96} * 1024;

/// A shallow block of a has room for more rows, which share the packing of b.
constexpr Index kMostTurnedDepth = 128;

/// Fewer rows than these are not worth packing a panel of b for a second time.
constexpr Index kLeastRows = 768;

Region wholeOf(const Product& p) {
    return {{0, p.rows}, {0, p.columns}, {0, p.depth}};
}

/// Points `tile` at the panel of b from (k, column) on, packing it first if that pays.
void selectPanel(const Kernels& kernels, const Product& p, Index k, Index column, float* workspace,
                 PanelProduct& tile) {
    if (p.packedB != nullptr) {
        tile.bStep = p.packedB->step(column);
        tile.b = p.packedB->panel(column) + (p.packedRow + k) * tile.bStep;
        return;
    }
    const Matrix b = p.b.from(k, column);
    const Index padded = (tile.columns + kernels.vectorWidth - 1) & -kernels.vectorWidth;
    constexpr Index kFewRows = 24;
    constexpr Index kNearestCache = 4096; // Floats of b that stay there wherever they lie.
    if (b.columnStep == 1 && padded == tile.columns &&
        (b.rowStep <= kernels.panelWidth || tile.rows <= kFewRows ||
         b.rowStep * tile.depth <= kNearestCache)) {
        tile.b = b.data;
        tile.bStep = b.rowStep;
        return;
    }
    packPanel(kernels, b, tile.depth, tile.columns, workspace, padded, nullptr);
    tile.b = workspace;
    tile.bStep = padded;
}

void multiplyRegion(const Kernels& kernels, const Product& p, const Region& region,
                    float* workspace) {
    // Down the columns of a wide matrix, a tile would meet only a few sets of the cache.
    const bool turns = p.aRows == nullptr && p.a.columnStep >= 128 &&
                       p.a.columnStep != oddLines(p.a.columnStep) && region.columns.size() >= 128;
    const Index depthBlock = evenPiece(region.depth.size(), turns ? kMostTurnedDepth : kMostDepth);
    const Index mostRows =
        turns ? rowsToTurn(depthBlock) / 24 * 24 : kMostBlock / std::max<Index>(depthBlock, 1);
    const Index rowBlock = region.rows.size() <= mostRows
                               ? region.rows.size()
                               : roundUp(evenPiece(region.rows.size(), mostRows), 24);
    PanelProduct tile;
    for (Index row = region.rows.begin; row < region.rows.end; row += rowBlock) {
        tile.rows = std::min(rowBlock, region.rows.end - row);
        Index k = region.depth.begin;
        do { // Once even without depth, which leaves the bias.
            tile.depth = std::min(depthBlock, region.depth.end - k);
            tile.accumulate = p.accumulate || k > region.depth.begin;
            if (p.aRows != nullptr) {
                tile.a = p.a.data;
                tile.aRows = p.aRows + row;
                tile.aDepths = p.aDepths + k;
            } else {
                Matrix a = p.a.from(row, k);
                a = turns ? byRows(kernels, a, tile.rows, tile.depth, workspace) : a;
                tile.a = a.data;
                tile.aRowStep = a.rowStep;
                tile.aDepthStep = a.columnStep;
            }
            for (Index column = region.columns.begin; column < region.columns.end;
                 column += kernels.panelWidth) {
                tile.columns = std::min(kernels.panelWidth, region.columns.end - column);
                selectPanel(kernels, p, k, column, workspace, tile);
                multiplyInto(kernels.multiplyPanel, p, tile, row, column,
                             k + depthBlock >= region.depth.end);
            }
            k += depthBlock;
        } while (k < region.depth.end);
    }
}

/// The way to multiply a region that the run's precision asks for.
auto regionWay(const Cpu& cpu, const Product& p) {
    return roundsOperands(cpu, p.columns, p.depth) ? multiplyRounded : multiplyRegion;
}

} // namespace

void multiplyInto(void (*kernel)(const PanelProduct&), const Product& p, PanelProduct& tile,
                  Index row, Index column, bool last) {
    tile.cStep = p.rowStepOfC();
    tile.cRows = p.cRows != nullptr ? p.cRows + row : nullptr;
    tile.c = p.c + (p.cRows != nullptr ? 0 : row * tile.cStep) + column;
    tile.bias = p.bias != nullptr ? p.bias + column : nullptr;
    tile.finish = last ? finishFrom(p.finish, row, column, tile.cStep) : Finish();
    kernel(tile);
}

bool roundsOperands(const Cpu& cpu, Index columns, Index depth) {
    constexpr Index kLeastSide = 48; // Below it, rounding takes the time that it saves.
    return cpu.usesBfloat16() && std::min(columns, depth) >= kLeastSide;
}

void multiply(Cpu& cpu, const Product& product) {
    const Kernels& kernels = cpu.kernels();
    const auto way = regionWay(cpu, product);
    if (way == multiplyRegion && mostlyZeros(kernels, product)) {
        multiplySparse(cpu, product);
        return;
    }
    const double cost = costOf(product);
    const int parts = cpu.partsFor(kMostThreads, cost / kMostThreads);
    if (parts == 1) {
        way(kernels, product, wholeOf(product), cpu.workspace(0));
        return;
    }
    // Threads share out the larger of a and b, so that neither is read or packed twice.
    const Index width = kernels.panelWidth;
    const Index panels = piecesOf(product.columns, width);
    const Index fullest = piecesOf(panels, parts) * width;
    const bool even = fullest * parts * 8 <= product.columns * 9;
    const bool byColumns = product.columns >= product.rows && (even || product.rows < 6 * parts);
    const Index count = byColumns ? product.columns : product.rows;
    const auto multiplyShare = [&](Part part) {
        Region region = wholeOf(product);
        (byColumns ? region.columns : region.rows) = part;
        way(kernels, product, region, cpu.workspace(part.number));
    };
    const Index pieces = parts * std::clamp<Index>(count / parts / kLeastRows, 1, 4);
    const Index grain = byColumns ? std::max(panels / (2 * parts), Index{1}) * width
                                  : roundUp(piecesOf(count, pieces), 2);
    cpu.splitFreely(count, grain, cost / static_cast<double>(count), multiplyShare);
}

void multiplyOverBatch(Cpu& cpu, const Product& product) {
    constexpr Index kLeastDepth = 512; // Of a piece, for the sake of adding it to the others.
    const Index size = product.rows * product.columns;
    const Index pieces = Cpu::cutInto(product.depth / kLeastDepth);
    if (size > Cpu::kMostPartial || pieces == 1) {
        multiply(cpu, product);
        return;
    }
    // Threads that the pieces would leave idle share out the rows of each.
    const Index threads = cpu.threads();
    const Index shares = pieces >= 4 * threads ? 1 : threads / std::gcd(pieces, threads);
    const double cost = costOf(product) / static_cast<double>(pieces * shares);
    cpu.splitFreely(pieces * shares, 1, cost, [&](Part item) {
        const Index piece = item.begin / shares;
        const Index share = item.begin % shares;
        Product own = product;
        own.c = cpu.partialSums(piece, size);
        regionWay(cpu,
                  own)(cpu.kernels(), own,
                       {{product.rows * share / shares, product.rows * (share + 1) / shares},
                        {0, product.columns},
                        {product.depth * piece / pieces, product.depth * (piece + 1) / pieces}},
                       cpu.workspace(item.number));
    });
    cpu.addUp(pieces, size, product.c);
}

void multiplyInPart(const Cpu& cpu, int part, const Product& product, bool mayRound) {
    (mayRound ? regionWay(cpu, product) : multiplyRegion)(cpu.kernels(), product, wholeOf(product),
                                                          cpu.workspace(part));
}

} // namespace thaw
