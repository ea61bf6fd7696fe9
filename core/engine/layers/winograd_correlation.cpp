#include "core/engine/layers/winograd_correlation.h"

namespace thaw {

namespace {

constexpr Index kTaps = 9;
constexpr Index kBlockSide = 64;     ///< Of the blocks of weights that are worked on in the cache.
constexpr Index kGradientSide = 128; ///< Of those of their gradient.
constexpr Index kGradientTiles = 64;
constexpr Index kLightTiles = 48;
constexpr Index kHeavyPlanes = 4800; ///< Of all the tiles in a block.

Index staggered(Index floats) {
    return floats < 128 ? floats : oddLines(floats);
}

/// The same tiles, with room for `count` of them and so many channels in each plane.
Tiles withRoom(Tiles tiles, Index count, Index channels) {
    tiles.channels = channels;
    tiles.tileStep = staggered(channels);
    tiles.planeStep = staggered(count * tiles.tileStep);
    return tiles;
}

Tiles only(Tiles tiles, Part some, Index channels) {
    tiles.first = some.begin;
    tiles.count = some.size();
    tiles.channels = channels;
    return tiles;
}

Part pieceOf(Index index, Index size, Index count) {
    return {index * size, std::min(count, (index + 1) * size)};
}

/// Calls use(pixels) for each stretch of a row of pixels that some tiles of outputs cover.
template <typename Use>
void forEachLineOf(const Tiles& all, Part some, const Use& use) {
    for (Index tile = some.begin, count = 0; tile < some.end; tile += count) {
        const Index band = tile / all.across;
        const Index left = tile % all.across * all.side;
        count = std::min(some.end, (band + 1) * all.across) - tile;
        const Part lines = pieceOf(band % all.down, all.side, all.height);
        for (Index line = lines.begin; line < lines.end; ++line) {
            const Index first = (band / all.down * all.height + line) * all.width;
            use(Part{first + left, first + std::min(left + count * all.side, all.width)});
        }
    }
}

bool isWholeImage(const Window& window) {
    return std::ranges::all_of(window.axes, [](const WindowAxis& axis) {
        return axis.input == 2 && axis.output == 2 && axis.before == 1;
    });
}

/// The large tile must save enough products to make up for its transforms.
TileKind bestKind(const Window& window) {
    if (isWholeImage(window)) {
        return TileKind::WholeImage;
    }
    const auto products = [&](Index side) {
        return (side + 2) * (side + 2) * piecesOf(window.axes[0].output, side) *
               piecesOf(window.axes[1].output, side);
    };
    return 10 * products(4) < 9 * products(2) ? TileKind::Large : TileKind::Small;
}

} // namespace

bool WinogradCorrelation::suits(const Sizes& sizes) {
    constexpr Index kLeastChannels = 16;
    constexpr Index kLeastSide = 4;
    return std::min(sizes.xChannels, sizes.yChannels) >= kLeastChannels * sizes.groups &&
           std::ranges::all_of(sizes.window.axes, [&](const WindowAxis& axis) {
               return axis.kernel == 3 && axis.stride == 1 && axis.dilation == 1 &&
                      (axis.output >= kLeastSide || isWholeImage(sizes.window));
           });
}

WinogradCorrelation::WinogradCorrelation(const Sizes& sizes, const Variable& weights, int threads)
    : m_sizes(sizes), m_weights(weights), m_xGroup(sizes.xChannels / sizes.groups),
      m_yGroup(sizes.yChannels / sizes.groups), m_threads(threads), m_kind(bestKind(sizes.window)),
      m_heavy(m_xGroup * m_yGroup > Index{96} * 96) {
    const Index chunk = m_heavy ? kBlockSide : m_xGroup;
    for (Index k = 0; k < chunk * kTaps; ++k) {
        m_tapsFirst.push_back(static_cast<Offset>(k % kTaps * (chunk + 1) + k / kTaps));
    }
}

WinogradCorrelation::Way WinogradCorrelation::wayOf(bool towardsY, TileKind kind) const {
    const Index side = kind == TileKind::Large ? 4 : 2;
    const auto& [down, across] = m_sizes.window.axes;
    Tiles from{.kind = kind, .side = side, .height = down.input, .width = across.input};
    Tiles to{.kind = kind, .side = side, .height = down.output, .width = across.output};
    from.pixelStep = m_sizes.xChannels;
    to.pixelStep = m_sizes.yChannels;
    if (!towardsY) {
        std::swap(from, to);
    }
    to.part = TilePart::Outputs;
    from.top = towardsY ? down.before : 2 - down.before;
    from.left = towardsY ? across.before : 2 - across.before;
    from.down = to.down = piecesOf(to.height, side);
    from.across = to.across = piecesOf(to.width, side);
    const Index count = m_sizes.images * to.down * to.across;
    const Index planes = (side + 2) * (side + 2);
    const Index block = std::min(count, m_heavy ? kHeavyPlanes / planes : kLightTiles);
    const Index outputs = to.pixelStep / m_sizes.groups;
    const Index width = m_heavy ? std::min(kBlockSide, outputs) : outputs;
    return {towardsY,
            withRoom(from, block, from.pixelStep / m_sizes.groups),
            withRoom(to, block, width),
            count,
            planes,
            block,
            width};
}

Index WinogradCorrelation::roomOf(const Way& way) const {
    const Index weights = m_heavy ? (kBlockSide + 1) * kBlockSide : 0;
    return roundUp(way.planes * (way.from.planeStep + way.to.planeStep + weights), kLineFloats);
}

Index WinogradCorrelation::gradientRoom() const {
    const Index inputs = std::min(kGradientSide, m_xGroup);
    const Index outputs = std::min(kGradientSide, m_yGroup);
    const Index plane = withRoom({}, kGradientTiles, inputs).planeStep +
                        withRoom({}, kGradientTiles, outputs).planeStep +
                        staggered(inputs * outputs);
    return roundUp(wayOf(true, m_kind).planes * plane + kTaps * inputs * outputs, kLineFloats);
}

Correlation::Needs WinogradCorrelation::needs() const {
    const auto rooms = [&](bool towardsY) {
        return m_threads *
               std::max(roomOf(wayOf(towardsY, TileKind::Small)), roomOf(wayOf(towardsY, m_kind)));
    };
    const Way way = wayOf(true, m_kind);
    const auto planes = static_cast<double>(way.planes * m_xGroup * m_sizes.yChannels);
    const auto touched = static_cast<double>(way.planes * (m_sizes.xChannels + m_sizes.yChannels));
    return {rooms(true), rooms(false), m_threads * gradientRoom(), m_heavy ? 0 : 2 * planes,
            static_cast<double>(way.count) * (planes + kTouchCost * touched / 2)};
}

/// Each plane has a row for each input of a chunk, and one to spare. The taps are laid into the
/// first nine, and transformed where they lie.
void WinogradCorrelation::transformWeights(const Kernels& kernels, const Way& way, Block block,
                                           float* planes, Index rowStep) const {
    const auto [group, inputs, outputs] = block;
    const Index step = m_xGroup * kTaps;
    const float* weights = m_weights.data() + group * m_yGroup * step;
    const Index planeStep = ((m_heavy ? kBlockSide : inputs.size()) + 1) * rowStep;
    if (way.towardsY) {
        kernels.transpose(weights + outputs.begin * step + inputs.begin * kTaps, step,
                          outputs.size(), inputs.size() * kTaps, planes, rowStep,
                          m_tapsFirst.data(), true);
    } else {
        constexpr std::array<Offset, kTaps> kTurned{8, 7, 6, 5, 4, 3, 2, 1, 0};
        for (Index row = 0; row < inputs.size(); ++row) {
            kernels.transpose(weights + (inputs.begin + row) * step + outputs.begin * kTaps, kTaps,
                              outputs.size(), kTaps, planes + row * rowStep, planeStep,
                              kTurned.data(), true);
        }
    }
    kernels.toPlanes({.part = TilePart::Weights,
                      .kind = way.to.kind,
                      .pixelStep = planeStep,
                      .channels = inputs.size() * rowStep,
                      .planeStep = planeStep},
                     planes, planes);
}

const PackedMatrix& WinogradCorrelation::packed(Cpu& cpu, const Way& way) {
    auto& [planes, madeFor] = m_packed[way.towardsY ? 1 : 0];
    const std::pair now{m_weights.version(), way.to.kind};
    if (std::exchange(madeFor, now) != now) {
        const Index inputs = way.from.channels;
        const Index width = cpu.kernels().panelWidth;
        const Index rows = way.planes * (inputs + 1); // Of a group.
        const Index panels = piecesOf(way.width, width);
        planes.resize(cpu.kernels(), m_sizes.groups * rows, way.width);
        cpu.forEach(m_sizes.groups * panels, 2 * kTouchCost * rows * width,
                    [&, &matrix = planes](Index item) {
                        const Index group = item / panels;
                        const Part columns = pieceOf(item % panels, width, way.width);
                        const Index step = matrix.step(columns.begin);
                        transformWeights(cpu.kernels(), way, {group, {0, inputs}, columns},
                                         matrix.panel(columns.begin) + group * rows * step, step);
                    });
    }
    return planes;
}

void WinogradCorrelation::toY(Cpu& cpu, const float* x, const Result& y, float* scratch) {
    apply(cpu, true, x, y, scratch);
}

void WinogradCorrelation::toX(Cpu& cpu, const float* y, const Result& x, float* scratch) {
    apply(cpu, false, y, x, scratch);
}

void WinogradCorrelation::apply(Cpu& cpu, bool towardsY, const float* from, const Result& to,
                                float* scratch) {
    const Kernels& kernels = cpu.kernels();
    const Index groups = m_sizes.groups;
    const Index outputs = towardsY ? m_yGroup : m_xGroup;
    const float* bias = to.bias;
    // With a bias of 0, a window of zeros lies on a relu's kink, and the bias's gradient depends on
    // its giving exactly 0. Only the small tile keeps its neighbours' rounding out.
    const bool exact = m_kind == TileKind::Large && bias != nullptr &&
                       std::count(bias, bias + groups * outputs, 0.0F) > 0;
    const Way way = wayOf(towardsY, exact ? TileKind::Small : m_kind);
    const Index inputs = way.from.channels;
    const PackedMatrix* whole = m_heavy ? nullptr : &packed(cpu, way);
    const Index chunk = m_heavy ? kBlockSide : inputs;
    const Index strips = piecesOf(outputs, way.width);
    // Blocks are made smaller where that gives each thread as many.
    const Index blocks =
        roundUp(piecesOf(way.count, way.block), piecesOf(m_threads, groups * strips));
    const Index grain = std::min(way.block, roundUp(piecesOf(way.count, blocks), m_heavy ? 2 : 6));
    const Index ofGroup = piecesOf(way.count, grain);
    std::array<Index, kMostThreads> held{}; // By thread: the block in its room, counted from 1.
    const auto work = [&](Part item) {
        const Index block = item.begin / strips;
        const Index group = block / ofGroup;
        const Part tiles = pieceOf(block % ofGroup, grain, way.count);
        const Part columns = pieceOf(item.begin % strips, way.width, outputs);
        float* weights = scratch + item.number * roomOf(way);
        float* sources = weights + (m_heavy ? way.planes * (chunk + 1) * kBlockSide : 0);
        float* results = sources + way.planes * way.from.planeStep;
        if (std::exchange(held[item.number], block + 1) != block + 1) {
            kernels.toPlanes(only(way.from, tiles, inputs), from + group * inputs, sources);
        }
        for (Index k = 0; k < inputs; k += chunk) {
            const Part depth = pieceOf(k / chunk, chunk, inputs);
            const Index step = roundUp(columns.size(), kernels.vectorWidth);
            if (m_heavy) {
                transformWeights(kernels, way, {group, depth, columns}, weights, step);
            }
            for (Index plane = 0; plane < way.planes; ++plane) {
                multiplyInPart(
                    cpu, item.number,
                    {.rows = tiles.size(),
                     .columns = columns.size(),
                     .depth = depth.size(),
                     .a = {sources + plane * way.from.planeStep + k, way.from.tileStep},
                     .b = {m_heavy ? weights + plane * (chunk + 1) * step : nullptr, step},
                     .packedB = whole,
                     .packedRow = (group * way.planes + plane) * (chunk + 1),
                     .c = results + plane * way.to.planeStep,
                     .cStep = way.to.tileStep,
                     .accumulate = k > 0});
            }
        }
        const Index first = group * outputs + columns.begin;
        kernels.fromPlanes(only(way.to, tiles, columns.size()), results, to.images + first,
                           bias != nullptr ? bias + first : nullptr);
        if (doesAnything(to.finish)) {
            forEachLineOf(way.to, tiles, [&](Part pixels) {
                finishBlock(kernels, to.finish, to.images, groups * outputs, pixels,
                            {first, first + columns.size()});
            });
        }
    };
    cpu.splitFreely(groups * ofGroup * strips, 1,
                    static_cast<double>(way.planes * grain * inputs * way.width), work);
}

/// Writes what some tiles give to a block of the weights' gradient.
void WinogradCorrelation::sumBlock(const Cpu& cpu, Part tiles, Block block, const float* x,
                                   const float* y, float* room, float* gradient) const {
    const Kernels& kernels = cpu.kernels();
    const Way way = wayOf(true, m_kind);
    const Index inputs = block.inputs.size();
    const Index outputs = block.outputs.size();
    const Tiles from = withRoom(way.from, kGradientTiles, inputs);
    const Tiles to = withRoom(way.to, kGradientTiles, outputs);
    const Index sumsStep = staggered(inputs * outputs);
    float* results = room + way.planes * from.planeStep;
    float* sums = results + way.planes * to.planeStep;
    float* byTap = sums + way.planes * sumsStep;
    const Index output = block.group * m_yGroup + block.outputs.begin;
    const Index grain = piecesOf(tiles.size(), piecesOf(tiles.size(), kGradientTiles));
    for (Index first = tiles.begin; first < tiles.end; first += grain) {
        const Part some{first, std::min(first + grain, tiles.end)};
        kernels.toPlanes(only(from, some, inputs), x + block.group * m_xGroup + block.inputs.begin,
                         room);
        kernels.toPlanes(only(to, some, outputs), y + output, results);
        for (Index plane = 0; plane < way.planes; ++plane) {
            multiplyInPart(cpu, tiles.number,
                           {.rows = inputs,
                            .columns = outputs,
                            .depth = some.size(),
                            .a = {room + plane * from.planeStep, 1, from.tileStep},
                            .b = {results + plane * to.planeStep, to.tileStep},
                            .c = sums + plane * sumsStep,
                            .accumulate = first > tiles.begin});
        }
    }
    // To the transform, each input is an image of 3 by 3 pixels.
    kernels.fromPlanes({.part = TilePart::Weights,
                        .kind = m_kind,
                        .pixelStep = outputs,
                        .count = inputs,
                        .channels = outputs,
                        .tileStep = outputs,
                        .planeStep = sumsStep},
                       sums, byTap, nullptr);
    const Index step = m_xGroup * kTaps;
    kernels.transpose(byTap, outputs, inputs * kTaps, outputs,
                      gradient + output * step + block.inputs.begin * kTaps, step, nullptr, false);
}

void WinogradCorrelation::weightGradient(Cpu& cpu, const float* x, const float* y, float* gradient,
                                         float* scratch) {
    constexpr Index kLeastTiles = 128; // Of a piece, for the sake of its own transform.
    const auto blocksOf = [&](Index side) {
        return m_sizes.groups * piecesOf(m_xGroup, side) * piecesOf(m_yGroup, side);
    };
    const Index tiles = wayOf(true, m_kind).count;
    const Index pieces =
        Cpu::cutInto(std::min(tiles / kLeastTiles, Cpu::kMostPieces / blocksOf(kBlockSide)));
    Index side = kGradientSide;
    while (side > kLineFloats && pieces * blocksOf(side) < m_threads) {
        side /= 2;
    }
    const Index across = piecesOf(m_xGroup, side);
    const Index down = piecesOf(m_yGroup, side);
    const Index blocks = blocksOf(side);
    const Index size = m_weights.size();
    const double cost = needs().cost / static_cast<double>(pieces * blocks);
    cpu.splitFreely(pieces * blocks, 1, cost, [&](Part item) {
        const Index piece = item.begin / blocks;
        const Index block = item.begin % blocks;
        sumBlock(cpu, {tiles * piece / pieces, tiles * (piece + 1) / pieces, item.number},
                 {block / across / down, pieceOf(block % across, side, m_xGroup),
                  pieceOf(block / across % down, side, m_yGroup)},
                 x, y, scratch + item.number * gradientRoom(),
                 pieces > 1 ? cpu.partialSums(piece, size) : gradient);
    });
    if (pieces > 1) {
        cpu.addUp(pieces, size, gradient);
    }
}

} // namespace thaw
