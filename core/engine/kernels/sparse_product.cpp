#include "core/engine/kernels/sparse_product.h"

#include "core/engine/kernels/product_blocks.h"

#include <array>

namespace thaw {

namespace {

constexpr Index kChunk = StripProduct::kChunkDepth;

/// The most rows of a in a block, whose zeros are found once for all strips of b.
Index mostRowsOfBlock(const Product& p) {
    constexpr Index kCachedRows = 256; // Their sums stay in the second-level cache.
    const Index withBits = kThird / 2 / piecesOf(p.depth, kChunk);
    return std::min({kCachedRows, withBits, p.a.columnStep == 1 ? withBits : rowsToTurn(p.depth)});
}

/// How a product is cut into blocks of rows and strips of columns.
struct Cutting {
    Index rows = 0;
    Index columns = 0;
};

Cutting cuttingOf(const Kernels& kernels, const Product& p, Index threads) {
    Index blocks = piecesOf(p.rows, mostRowsOfBlock(p));
    Index strips = piecesOf(p.columns, kernels.stripWidth);
    if (blocks * strips % threads != 0 && blocks * strips < 4 * threads) {
        // Fewer than eight vectors leave the processor waiting for each sum.
        const bool wide = p.columns >= roundUp(strips, threads) * 8 * kernels.vectorWidth;
        Index& count = wide ? strips : blocks;
        count = roundUp(count, threads);
    }
    return {piecesOf(p.rows, blocks), roundUp(piecesOf(p.columns, strips), kernels.vectorWidth)};
}

/// Multiplies a block of a by a strip of b. Each chunk of the strip is packed just before it is
/// used, which leaves it in the nearest cache.
void multiplyChunks(const Kernels& kernels, const Product& p, Index column, StripProduct strip,
                    float* packed) {
    const auto depthAt = [&](Index k) { return std::min(kChunk, p.depth - k); };
    const Finish finish = strip.finish;
    strip.b = packed;
    for (Index k = 0; k < p.depth; k += kChunk) {
        const bool last = k + kChunk >= p.depth;
        const Index nextK = last ? 0 : k + kChunk;
        const Index nextColumn = last ? column + strip.columns : column;
        strip.ahead = lookahead(p.b.from(nextK, nextColumn), depthAt(nextK),
                                std::min(strip.columns, p.columns - nextColumn));
        strip.finish = last ? finish : Finish();
        strip.accumulate = p.accumulate || k > 0;
        packPanel(kernels, p.b.from(k, column), depthAt(k), strip.columns, packed,
                  roundUp(strip.columns, kernels.vectorWidth), nullptr);
        kernels.multiplyStrip(strip);
        strip.a += kChunk;
        strip.nonZeros += strip.rows;
    }
}

} // namespace

bool mostlyZeros(const Kernels& kernels, const Product& product) {
    const Product& p = product;
    constexpr Index kLeastSide = 32;
    if (kernels.multiplyStrip == nullptr || p.aRows != nullptr || p.cRows != nullptr ||
        p.b.data == nullptr || p.rows < kLeastSide || p.depth < kLeastSide ||
        p.columns < 6 * kernels.vectorWidth || mostRowsOfBlock(p) < 2 * kLeastSide) {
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

void multiplySparse(Cpu& cpu, const Product& product) {
    const Kernels& kernels = cpu.kernels();
    const Product& p = product;
    const Cutting cutting = cuttingOf(kernels, p, cpu.threads());
    const Index strips = piecesOf(p.columns, cutting.columns);
    const Index pieces = piecesOf(p.rows, cutting.rows) * strips;
    // The block that each thread has in its workspace.
    struct Block {
        Index row = 0;
        Matrix a;
    };
    std::array<Block, kMostThreads> blocks;
    cpu.splitFreely(pieces, 1, costOf(p) / static_cast<double>(pieces), [&](Part part) {
        const Index row = part.begin / strips * cutting.rows;
        const Index rows = std::min(cutting.rows, p.rows - row);
        const Index column = part.begin % strips * cutting.columns;
        float* workspace = cpu.workspace(part.number);
        auto* nonZeros = reinterpret_cast<std::uint64_t*>(workspace + kThird);
        Block& block = blocks[part.number];
        if (block.a.data == nullptr || block.row != row) {
            block = {row, byRows(kernels, p.a.from(row, 0), rows, p.depth, workspace)};
            kernels.findNonZeros(block.a.data, block.a.rowStep, rows, p.depth, nonZeros);
        }
        multiplyChunks(kernels, p, column,
                       {.rows = rows,
                        .columns = std::min(cutting.columns, p.columns - column),
                        .a = block.a.data,
                        .aStep = block.a.rowStep,
                        .nonZeros = nonZeros,
                        .c = p.c + row * p.rowStepOfC() + column,
                        .cStep = p.rowStepOfC(),
                        .bias = p.bias != nullptr ? p.bias + column : nullptr,
                        .finish = finishFrom(p.finish, row, column, p.rowStepOfC())},
                       workspace);
    });
}

} // namespace thaw
