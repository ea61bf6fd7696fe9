#include "core/kernels/product.h"

namespace thaw {

namespace {

// The thirds of a part's workspace hold a panel of b, partial sums, and a block of a.
constexpr Index kThird = Engine::kWorkspace / 3;

// Blocks of a and panels of b of these sizes stay in the second-level cache together.
constexpr Index kMostDepth = 512;
constexpr Index kMostBlock = Index{96} * 1024;

/// Fewer rows than these are not worth packing a panel of b for a second time.
constexpr Index kLeastRows = 192;

Index roundUp(Index count, Index multiple) {
    return (count + multiple - 1) / multiple * multiple;
}

/// The length of the fewest equal pieces of at most `most`.
Index evenPiece(Index count, Index most) {
    if (count <= most) {
        return count;
    }
    const Index pieces = (count + most - 1) / most;
    return (count + pieces - 1) / pieces;
}

void packPanel(const Kernels& kernels, Matrix b, Index depth, Index columns, float* panel,
               Index step, const Offset* rowOrder) {
    if (b.columnStep == 1 && rowOrder == nullptr) {
        kernels.copyPadded(b.data, b.rowStep, depth, columns, panel, step);
    } else {
        kernels.transpose(b.data, b.columnStep, columns, depth, panel, step, rowOrder, true);
    }
}

/// The rows, columns and depth of a product that one call works on.
struct Region {
    Part rows;
    Part columns; ///< Begins on a panel if b is packed.
    Part depth;
};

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
    const Index cStep = p.cStep != 0 ? p.cStep : p.columns;
    const Index depthBlock = evenPiece(region.depth.size(), kMostDepth);
    const Index rowBlock =
        region.rows.size() * depthBlock <= kMostBlock
            ? region.rows.size()
            : roundUp(evenPiece(region.rows.size(), kMostBlock / depthBlock), 24);
    PanelProduct tile{.aRowStep = p.a.rowStep, .aDepthStep = p.a.columnStep, .cStep = cStep};
    for (Index row = region.rows.begin; row < region.rows.end; row += rowBlock) {
        tile.rows = std::min(rowBlock, region.rows.end - row);
        tile.cRows = p.cRows != nullptr ? p.cRows + row : nullptr;
        Index k = region.depth.begin;
        do { // Once even without depth, which leaves the bias.
            tile.depth = std::min(depthBlock, region.depth.end - k);
            tile.accumulate = p.accumulate || k > region.depth.begin;
            tile.relu = p.relu && k + tile.depth == region.depth.end;
            if (p.aRows != nullptr) {
                tile.a = p.a.data;
                tile.aRows = p.aRows + row;
                tile.aDepths = p.aDepths + k;
            } else {
                tile.a = p.a.data + row * p.a.rowStep + k * p.a.columnStep;
            }
            for (Index column = region.columns.begin; column < region.columns.end;
                 column += kernels.panelWidth) {
                tile.columns = std::min(kernels.panelWidth, region.columns.end - column);
                tile.c = p.c + (p.cRows != nullptr ? 0 : row * cStep) + column;
                tile.bias = p.bias != nullptr ? p.bias + column : nullptr;
                selectPanel(kernels, p, k, column, workspace, tile);
                kernels.multiplyPanel(tile);
            }
            k += depthBlock;
        } while (k < region.depth.end);
    }
}

/// Whether so much of a is zero, as after a relu, that leaving it out pays. A sample decides; the
/// result has the same bits either way.
bool mostlyZeros(const Kernels& kernels, const Product& p) {
    constexpr Index kLeastSide = 32;
    if (p.aRows != nullptr || p.cRows != nullptr || p.b.data == nullptr || p.rows < kLeastSide ||
        p.depth < kLeastSide || p.columns < 6 * kernels.vectorWidth) {
        return false;
    }
    constexpr Index kSamples = 256;
    Index zeros = 0;
    for (Index i = 0; i < kSamples; ++i) {
        const Index row = i / 8 * p.rows / (kSamples / 8);
        const Index k = i * 97 % kSamples * p.depth / kSamples;
        zeros += p.a.data[row * p.a.rowStep + k * p.a.columnStep] == 0 ? 1 : 0;
    }
    return zeros * 5 >= kSamples * 2;
}

void multiplySparseRegion(const Kernels& kernels, const Product& p, const Region& region,
                          float* workspace) {
    const Index depthBlock = roundUp(evenPiece(region.depth.size(), kMostDepth), 64);
    const Index rowBlock =
        evenPiece(region.rows.size(), (p.a.columnStep == 1 ? 2 * kThird : kThird) / depthBlock);
    const Index width =
        roundUp(evenPiece(region.columns.size(), kernels.stripWidth), kernels.vectorWidth);
    PanelProduct strip{
        .aRowStep = p.a.rowStep, .b = workspace, .cStep = p.cStep != 0 ? p.cStep : p.columns};
    for (Index row = region.rows.begin; row < region.rows.end; row += rowBlock) {
        strip.rows = std::min(rowBlock, region.rows.end - row);
        for (Index k = region.depth.begin; k < region.depth.end; k += depthBlock) {
            strip.depth = std::min(depthBlock, region.depth.end - k);
            strip.accumulate = p.accumulate || k > region.depth.begin;
            strip.relu = p.relu && k + strip.depth == region.depth.end;
            strip.a = p.a.data + row * p.a.rowStep + k * p.a.columnStep;
            if (p.a.columnStep != 1) {
                float* byRows = workspace + 2 * kThird;
                kernels.transpose(strip.a, p.a.columnStep, strip.depth, strip.rows, byRows,
                                  depthBlock, nullptr, true);
                strip.a = byRows;
                strip.aRowStep = depthBlock;
            }
            for (Index column = region.columns.begin; column < region.columns.end;
                 column += width) {
                strip.columns = std::min(width, region.columns.end - column);
                strip.c = p.c + row * strip.cStep + column;
                strip.bias = p.bias != nullptr ? p.bias + column : nullptr;
                packPanel(kernels, p.b.from(k, column), strip.depth, strip.columns, workspace,
                          roundUp(strip.columns, kernels.vectorWidth), nullptr);
                kernels.multiplyStrip(strip);
            }
        }
    }
}

Region wholeOf(const Product& p) {
    return {{0, p.rows}, {0, p.columns}, {0, p.depth}};
}

double costOf(const Product& p) {
    return static_cast<double>(p.rows) * static_cast<double>(p.columns) *
           (static_cast<double>(p.depth) + kTouchCost);
}

void multiplySparse(Engine& engine, const Product& p) {
    const Kernels& kernels = engine.kernels();
    // By columns if that leaves each thread full strips, and spares packing all of b in each.
    const bool byColumns = p.a.columnStep == 1 && p.columns >= p.rows &&
                           p.columns >= 8 * kernels.vectorWidth * engine.threads();
    const auto multiplyShare = [&](Part part) {
        Region region = wholeOf(p);
        (byColumns ? region.columns : region.rows) = part;
        multiplySparseRegion(kernels, p, region, engine.workspace(part.number));
    };
    const Index count = byColumns ? p.columns : p.rows;
    engine.splitNumbers(count, costOf(p) / static_cast<double>(count), multiplyShare);
}

} // namespace

void PackedMatrix::resize(const Kernels& kernels, Index depth, Index columns) {
    m_depth = depth;
    m_paddedColumns = roundUp(columns, kernels.vectorWidth);
    m_panelWidth = kernels.panelWidth;
    m_values.resize(static_cast<std::size_t>(depth * m_paddedColumns));
}

void PackedMatrix::pack(Engine& engine, Matrix b, Index depth, Index columns,
                        const Offset* rowOrder) {
    resize(engine.kernels(), depth, columns);
    const Index panels = (columns + m_panelWidth - 1) / m_panelWidth;
    engine.split(panels, kTouchCost * depth * m_panelWidth, [&](Part part) {
        for (Index column = part.begin * m_panelWidth; column < part.end * m_panelWidth;
             column += m_panelWidth) {
            packPanel(engine.kernels(), b.from(0, column), depth,
                      std::min(m_panelWidth, columns - column), panel(column), step(column),
                      rowOrder);
        }
    });
}

void PackedMatrix::packTransposed(Engine& engine, const PackedMatrix& from,
                                  std::span<const Index> blocks, Index rows, Index columns) {
    const Index count = std::ssize(blocks);
    resize(engine.kernels(), count * columns, rows);
    const Index width = m_panelWidth;
    engine.split((rows + width - 1) / width * count, kTouchCost * width * columns, [&](Part part) {
        for (Index item = part.begin; item < part.end; ++item) {
            const Index row = item / count * width;
            const Index block = item % count;
            for (Index column = 0; column < columns; column += width) {
                engine.kernels().transpose(
                    from.panel(column) + (blocks[block] * rows + row) * from.step(column),
                    from.step(column), std::min(width, rows - row),
                    std::min(width, columns - column),
                    panel(row) + (block * columns + column) * step(row), step(row), nullptr, true);
            }
        }
    });
}

void multiply(Engine& engine, const Product& product) {
    const Kernels& kernels = engine.kernels();
    if (mostlyZeros(kernels, product)) {
        multiplySparse(engine, product);
        return;
    }
    const double cost = costOf(product);
    const int parts = engine.partsFor(kMostThreads, cost / kMostThreads);
    if (parts == 1) {
        multiplyInPart(engine, 0, product);
        return;
    }
    // Threads share out the larger of a and b, so that neither is read or packed twice.
    const Index width = kernels.panelWidth;
    const Index panels = (product.columns + width - 1) / width;
    const Index fullest = (panels + parts - 1) / parts * width;
    const bool even = fullest * parts * 8 <= product.columns * 9;
    const bool byColumns = product.columns >= product.rows && (even || product.rows < 6 * parts);
    const Index count = byColumns ? product.columns : product.rows;
    const auto multiplyShare = [&](Part part) {
        Region region = wholeOf(product);
        (byColumns ? region.columns : region.rows) = part;
        multiplyRegion(kernels, product, region, engine.workspace(part.number));
    };
    const Index grain =
        byColumns ? std::max(panels / (4 * parts), Index{1}) * width
                  : roundUp(evenPiece(count, std::max(count / (4 * parts), kLeastRows)), 24);
    if (byColumns || count >= 2 * parts * grain) {
        engine.splitFreely(count, grain, cost / static_cast<double>(count), multiplyShare);
    } else {
        engine.split(count, cost / static_cast<double>(count), multiplyShare);
    }
}

void multiplyOverBatch(Engine& engine, const Product& product) {
    const Index size = product.rows * product.columns;
    if (size > kThird || product.depth < std::max(product.rows, product.columns)) {
        multiply(engine, product);
        return;
    }
    const Kernels& kernels = engine.kernels();
    const int parts = engine.split(product.depth, static_cast<double>(size), [&](Part part) {
        Product share = product;
        if (part.number > 0) {
            share.c = engine.workspace(part.number) + kThird;
            share.cStep = 0;
            share.cRows = nullptr;
            share.accumulate = false;
        }
        Region region = wholeOf(product);
        region.depth = part;
        multiplyRegion(kernels, share, region, engine.workspace(part.number));
    });
    const Index cStep = product.cStep != 0 ? product.cStep : product.columns;
    for (int part = 1; part < parts; ++part) {
        const float* sums = engine.workspace(part) + kThird;
        for (Index row = 0; row < product.rows; ++row) {
            float* c = product.c + (product.cRows != nullptr ? product.cRows[row] : row * cStep);
            kernels.arithmetic(Arithmetic::Add, c, sums + row * product.columns, c,
                               product.columns);
        }
    }
}

void multiplyInPart(const Engine& engine, int part, const Product& product) {
    multiplyRegion(engine.kernels(), product, wholeOf(product), engine.workspace(part));
}

} // namespace thaw
