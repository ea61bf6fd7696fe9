#include "core/kernels/sparse_product.h"

#include "core/kernels/product_region.h"

namespace thaw {

namespace {

constexpr Index kChunk = StripProduct::kChunkDepth;

/// The memory of a piece of b.
Lookahead lookahead(Matrix b, Index depth, Index columns) {
    if (depth == 0 || columns == 0) {
        return {};
    }
    return b.columnStep == 1 ? Lookahead{b.data, depth, columns, b.rowStep}
                             : Lookahead{b.data, columns, depth, b.columnStep};
}

/// Multiplies a block of a by all strips of b. Each chunk of a strip is packed just before it is
/// used, which leaves it in the nearest cache.
void multiplyBlock(const Kernels& kernels, const Product& p, const Region& block,
                   float* workspace) {
    const Index rows = block.rows.size();
    const Matrix a = byRows(kernels, p.a.from(block.rows.begin, block.depth.begin), rows,
                            block.depth.size(), workspace);
    auto* nonZeros = reinterpret_cast<std::uint64_t*>(workspace + kThird);
    kernels.findNonZeros(a.data, a.rowStep, rows, block.depth.size(), nonZeros);

    const Index width =
        roundUp(evenPiece(block.columns.size(), kernels.stripWidth), kernels.vectorWidth);
    const auto depthAt = [&](Index k) { return std::min(kChunk, block.depth.end - k); };
    const auto widthAt = [&](Index column) { return std::min(width, block.columns.end - column); };
    StripProduct strip{.rows = rows, .aStep = a.rowStep, .b = workspace, .cStep = p.rowStepOfC()};
    for (Index column = block.columns.begin; column < block.columns.end; column += width) {
        strip.columns = widthAt(column);
        strip.c = p.c + block.rows.begin * strip.cStep + column;
        strip.bias = p.bias != nullptr ? p.bias + column : nullptr;
        strip.a = a.data;
        strip.nonZeros = nonZeros;
        for (Index k = block.depth.begin; k < block.depth.end; k += kChunk) {
            strip.accumulate = p.accumulate || k > 0;
            strip.relu = p.relu && k + kChunk >= p.depth;
            const bool more = k + kChunk < block.depth.end;
            const Index nextK = more ? k + kChunk : block.depth.begin;
            const Index nextColumn = more ? column : column + strip.columns;
            strip.ahead =
                lookahead(p.b.from(nextK, nextColumn), depthAt(nextK), widthAt(nextColumn));
            packPanel(kernels, p.b.from(k, column), depthAt(k), strip.columns, workspace,
                      roundUp(strip.columns, kernels.vectorWidth), nullptr);
            kernels.multiplyStrip(strip);
            strip.a += kChunk;
            strip.nonZeros += rows;
        }
    }
}

void multiplyBlocks(const Kernels& kernels, const Product& p, const Region& region,
                    float* workspace) {
    const Index depth = roundUp(evenPiece(p.depth, kMostDepth), kChunk);
    const Index rows = evenPiece(region.rows.size(), rowsToTurn(depth));
    for (Index row = region.rows.begin; row < region.rows.end; row += rows) {
        for (Index k = 0; k < p.depth; k += depth) {
            const Region block{{row, std::min(row + rows, region.rows.end)},
                               region.columns,
                               {k, std::min(k + depth, p.depth)}};
            multiplyBlock(kernels, p, block, workspace);
        }
    }
}

} // namespace

bool mostlyZeros(const Kernels& kernels, const Product& product) {
    const Product& p = product;
    constexpr Index kLeastSide = 32;
    if (p.aRows != nullptr || p.cRows != nullptr || p.b.data == nullptr || p.rows < kLeastSide ||
        p.depth < kLeastSide || p.columns < 6 * kernels.vectorWidth) {
        return false;
    }
    constexpr Index kSamples = 256;
    double zeros = 0;
    for (Index i = 0; i < kSamples; ++i) {
        const Index row = i / 8 * p.rows / (kSamples / 8);
        const Index k = i * 97 % kSamples * p.depth / kSamples;
        zeros += *p.a.from(row, k).data == 0 ? 1 : 0;
    }
    return zeros >= kernels.leastZeros * kSamples;
}

void multiplySparse(Engine& engine, const Product& product) {
    const Kernels& kernels = engine.kernels();
    // By columns if that leaves each thread full strips, and spares packing all of b in each.
    const bool byColumns = product.a.columnStep == 1 && product.columns >= product.rows &&
                           product.columns >= 8 * kernels.vectorWidth * engine.threads();
    const Index count = byColumns ? product.columns : product.rows;
    engine.splitNumbers(count, costOf(product) / static_cast<double>(count), [&](Part part) {
        Region region = wholeOf(product);
        (byColumns ? region.columns : region.rows) = part;
        multiplyBlocks(kernels, product, region, engine.workspace(part.number));
    });
}

} // namespace thaw
