#include "core/engine/layers/winograd_correlation.h"

#include "core/engine/kernels/arrays.h"

namespace thaw {

namespace {

constexpr Index kPlanes = 16;
constexpr Index kTaps = 9;

} // namespace

WinogradCorrelation::Direction::Direction(Images source, Images target, std::array<Index, 2> before)
    : from(source), to(target), padding(before), across(piecesOf(to.width, 2)),
      each(across * piecesOf(to.height, 2)) {}

template <int Side, typename Number>
std::array<Number*, Side * Side> WinogradCorrelation::Direction::pixels(Number* images, Index tile,
                                                                        Number* outside) const {
    const Images& size = Side == 4 ? from : to;
    const Index image = tile / each;
    const Index place = tile % each;
    const Index top = place / across * 2 - (Side == 4 ? padding[0] : 0);
    const Index left = place % across * 2 - (Side == 4 ? padding[1] : 0);
    const Index first = image * size.height;
    std::array<Number*, Side * Side> square; // NOLINT(*-member-init): the loops fill it.
    const bool whole =
        top >= 0 && left >= 0 && top + Side <= size.height && left + Side <= size.width;
    const Index corner = ((first + top) * size.width + left) * size.channels;
#pragma GCC unroll 16
    for (Index i = 0; i < Side * Side; ++i) {
        const Index row = top + i / Side;
        const Index column = left + i % Side;
        const bool inside =
            whole || (row >= 0 && row < size.height && column >= 0 && column < size.width);
        square[i] = inside ? images + (corner + (i / Side * size.width + i % Side) * size.channels)
                           : outside;
    }
    return square;
}

bool WinogradCorrelation::suits(const Sizes& sizes) {
    constexpr Index kLeastChannels = 16;
    constexpr Index kLeastSide = 4;
    return sizes.groups == 1 && std::min(sizes.xChannels, sizes.yChannels) >= kLeastChannels &&
           std::ranges::all_of(sizes.window.axes, [](const WindowAxis& axis) {
               return axis.kernel == 3 && axis.stride == 1 && axis.dilation == 1 &&
                      axis.output >= kLeastSide;
           });
}

WinogradCorrelation::WinogradCorrelation(const Sizes& sizes, const Variable& weights, int threads)
    : m_weights(weights), m_images(sizes.images), m_threads(threads),
      m_toY({sizes.window.axes[0].input, sizes.window.axes[1].input, sizes.xChannels},
            {sizes.window.axes[0].output, sizes.window.axes[1].output, sizes.yChannels},
            {sizes.window.axes[0].before, sizes.window.axes[1].before}),
      m_toX(m_toY.to, m_toY.from, {2 - m_toY.padding[0], 2 - m_toY.padding[1]}),
      m_block(sizes.xChannels + sizes.yChannels <= 256 ? 48 : 96) {}

Index WinogradCorrelation::planeStep(Index channels) const {
    return m_block * channels + kLineFloats; // The odd line spreads the planes over a cache's sets.
}

Index WinogradCorrelation::roomOfPart() const {
    const Index spare = roundUp(m_toY.from.channels + m_toY.to.channels, kLineFloats);
    return kPlanes * (planeStep(m_toY.from.channels) + planeStep(m_toY.to.channels)) + spare;
}

Index WinogradCorrelation::sumsSize() const {
    return m_toY.from.channels * m_toY.to.channels + kLineFloats;
}

Index WinogradCorrelation::gradientShares() const {
    return std::clamp<Index>(m_images * m_toY.each / m_block, 1, m_threads);
}

Correlation::Needs WinogradCorrelation::needs() const {
    const Index rooms = m_threads * roomOfPart();
    const Index planes = kPlanes * sumsSize();
    const auto tiles = static_cast<double>(m_images * m_toY.each);
    const auto channels = static_cast<double>(m_toY.from.channels + m_toY.to.channels);
    return {rooms, rooms, rooms + gradientShares() * planes + m_weights.size(),
            2.0 * static_cast<double>(planes),
            tiles * (static_cast<double>(planes) + kPlanes * kTouchCost * channels / 2)};
}

void WinogradCorrelation::packToY(Cpu& cpu) {
    if (std::exchange(m_toY.version, m_weights.version()) == m_weights.version()) {
        return;
    }
    const Kernels& kernels = cpu.kernels();
    const Index inputs = m_toY.from.channels;
    const Index outputs = m_toY.to.channels;
    if (m_zeros.empty()) {
        m_zeros.resize(static_cast<std::size_t>(std::max(inputs, outputs)));
        m_tapsFirst = tapsFirstOrder(inputs, kTaps);
    }
    // A panel's taps are laid into its first nine planes, and transformed where they lie.
    PackedMatrix& planes = m_toY.planes;
    planes.resize(kernels, kPlanes * inputs, outputs);
    const Index width = kernels.panelWidth;
    cpu.split(piecesOf(outputs, width), 2 * kTouchCost * kPlanes * inputs * width, [&](Part part) {
        for (Index column = part.begin * width; column < part.end * width; column += width) {
            float* panel = planes.panel(column);
            const Index size = inputs * planes.step(column);
            kernels.transpose(m_weights.data() + column * inputs * kTaps, inputs * kTaps,
                              std::min(width, outputs - column), inputs * kTaps, panel,
                              planes.step(column), m_tapsFirst.data(), true);
            std::array<const float*, kTaps> taps{};
            std::ranges::generate(taps, [&, tap = 0]() mutable { return panel + size * tap++; });
            kernels.toPlanes(TilePart::Weights, taps.data(), size, panel, size);
        }
    });
}

void WinogradCorrelation::toY(Cpu& cpu, const float* x, float* y, Finish finish, float* scratch) {
    packToY(cpu);
    apply(cpu, m_toY, x, y, finish, scratch);
}

void WinogradCorrelation::toX(Cpu& cpu, const float* y, float* x, Finish finish, float* scratch) {
    packToY(cpu);
    if (std::exchange(m_toX.version, m_weights.version()) != m_weights.version()) {
        // Turning the window by half a turn swaps the first and last row and column of planes.
        constexpr std::array<Index, kPlanes> kTurned{15, 13, 14, 12, 7, 5, 6, 4,
                                                     11, 9,  10, 8,  3, 1, 2, 0};
        m_toX.planes.packTransposed(cpu, m_toY.planes, kTurned, m_toY.from.channels,
                                    m_toY.to.channels);
    }
    apply(cpu, m_toX, y, x, finish, scratch);
}

void WinogradCorrelation::apply(Cpu& cpu, const Direction& way, const float* from, float* to,
                                Finish finish, float* scratch) const {
    const Kernels& kernels = cpu.kernels();
    const Index inputs = way.from.channels;
    const Index outputs = way.to.channels;
    // Blocks are made smaller where that gives each thread as many.
    const Index count = m_images * way.each;
    const Index blocks = roundUp(piecesOf(count, m_block), m_threads);
    const Index grain = roundUp(piecesOf(count, blocks), 6);
    cpu.splitFreely(count, grain, static_cast<double>(kPlanes * inputs * outputs), [&](Part part) {
        float* sources = scratch + part.number * roomOfPart();
        float* results = sources + kPlanes * planeStep(inputs);
        float* discarded = results + kPlanes * planeStep(outputs);
        const Index first = part.begin;
        const Index tiles = part.size();
        for (Index i = 0; i < tiles; ++i) {
            kernels.toPlanes(TilePart::Inputs,
                             way.pixels<4>(from, first + i, m_zeros.data()).data(), inputs,
                             sources + i * inputs, planeStep(inputs));
        }
        for (Index plane = 0; plane < kPlanes; ++plane) {
            multiplyInPart(cpu, part.number,
                           {.rows = tiles,
                            .columns = outputs,
                            .depth = inputs,
                            .a = {sources + plane * planeStep(inputs), inputs},
                            .packedB = &way.planes,
                            .packedRow = plane * inputs,
                            .c = results + plane * planeStep(outputs)});
        }
        for (Index i = 0; i < tiles; ++i) {
            kernels.fromPlanes(TilePart::Outputs, results + i * outputs, planeStep(outputs),
                               outputs, way.pixels<2>(to, first + i, discarded).data(), finish.bias,
                               finish.relu);
        }
    });
}

void WinogradCorrelation::sumTiles(const Cpu& cpu, int part, Part tiles, const float* x,
                                   const float* y, float* room, float* sums) const {
    const Kernels& kernels = cpu.kernels();
    const Index inputs = m_toY.from.channels;
    const Index outputs = m_toY.to.channels;
    float* results = room + kPlanes * planeStep(inputs);
    for (Index first = tiles.begin; first < tiles.end; first += m_block) {
        const Index count = std::min(m_block, tiles.end - first);
        for (Index i = 0; i < count; ++i) {
            kernels.toPlanes(TilePart::Inputs, m_toY.pixels<4>(x, first + i, m_zeros.data()).data(),
                             inputs, room + i * inputs, planeStep(inputs));
            kernels.toPlanes(TilePart::Outputs,
                             m_toY.pixels<2>(y, first + i, m_zeros.data()).data(), outputs,
                             results + i * outputs, planeStep(outputs));
        }
        for (Index plane = 0; plane < kPlanes; ++plane) {
            multiplyInPart(cpu, part,
                           {.rows = inputs,
                            .columns = outputs,
                            .depth = count,
                            .a = {room + plane * planeStep(inputs), 1, inputs},
                            .b = {results + plane * planeStep(outputs), outputs},
                            .c = sums + plane * sumsSize(),
                            .accumulate = first > tiles.begin});
        }
    }
}

void WinogradCorrelation::weightGradient(Cpu& cpu, const float* x, const float* y, float* gradient,
                                         float* scratch) {
    packToY(cpu);
    const Index inputs = m_toY.from.channels;
    const Index outputs = m_toY.to.channels;
    const Index tiles = m_images * m_toY.each;
    const Index shares = gradientShares();
    const Index planes = kPlanes * sumsSize();
    float* sums = scratch + m_threads * roomOfPart();
    float* byTap = sums + shares * planes;
    const int parts = cpu.split(shares, needs().cost / static_cast<double>(shares), [&](Part part) {
        float* own = sums + part.number * planes;
        sumTiles(cpu, part.number, {tiles * part.begin / shares, tiles * part.end / shares}, x, y,
                 scratch + part.number * roomOfPart(), own);
    });
    for (int part = 1; part < parts; ++part) {
        arrays::combine(cpu, Arithmetic::Add, sums, sums + part * planes, sums, planes);
    }
    cpu.forEach(inputs, kTouchCost * kPlanes * outputs, [&](Index input) {
        std::array<float*, kTaps> taps{};
        std::ranges::generate(
            taps, [&, row = input * kTaps]() mutable { return byTap + outputs * row++; });
        cpu.kernels().fromPlanes(TilePart::Weights, sums + input * outputs, sumsSize(), outputs,
                                 taps.data(), nullptr, false);
    });
    arrays::transpose(cpu, byTap, inputs * kTaps, outputs, gradient);
}

} // namespace thaw
