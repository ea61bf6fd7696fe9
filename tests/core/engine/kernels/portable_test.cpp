#include "core/base/random.h"
#include "core/engine/kernels/cpu.h"

#include <QTest>

#include <deque>

using namespace thaw;

namespace {

/// Seeded sizes and arrays. Two with the same seed give the same ones, to two builds.
class Operands {
public:
    explicit Operands(int seed) : m_random(seed) {}

    Index upTo(Index most) { return 1 + static_cast<Index>(m_random.below(m_draws++, most)); }
    bool toss() { return upTo(2) == 1; }

    /// It starts off a vector's boundary, among numbers that must stay as they are.
    float* numbers(Index count, bool positive = false) {
        constexpr Index kMargin = 64;
        std::vector<float>& array = m_arrays.emplace_back(count + 2 * kMargin);
        for (float& number : array) {
            number = m_random.normal(m_draws++);
            number = positive ? 0.01F + std::abs(number) : number;
        }
        return array.data() + upTo(kMargin);
    }

    float* maybe(Index count, bool positive = false) {
        return toss() ? numbers(count, positive) : nullptr;
    }

    void note(double result) { *numbers(1) = static_cast<float>(result); }

    const Offset* offsets(Index count, Index choices, Index step) {
        std::vector<Offset>& table = m_tables.emplace_back(count);
        std::ranges::generate(table,
                              [&] { return static_cast<Offset>((upTo(choices) - 1) * step); });
        return table.data();
    }

    /// Windows of 1 to 5 pixels, which overlap.
    PixelWindows windows(Index taps) {
        PixelWindows w{.inputs = upTo(20), .outputs = upTo(9), .channels = upTo(150)};
        std::vector<Offset>& starts = m_tables.emplace_back(1);
        for (Index output = 0; output < w.outputs; ++output) {
            starts.push_back(starts.back() + static_cast<Offset>(upTo(5)));
        }
        w.starts = starts.data();
        w.pixels = offsets(starts.back(), w.inputs, w.channels);
        w.taps = offsets(starts.back(), taps, w.channels);
        w.factors = numbers(w.outputs);
        return w;
    }

    /// Relative to 1 or more. Infinite if only one of two numbers is not finite.
    double differenceTo(const Operands& other) const {
        double worst = 0;
        for (std::size_t array = 0; array < m_arrays.size(); ++array) {
            for (std::size_t i = 0; i < m_arrays[array].size(); ++i) {
                const double a = m_arrays[array][i];
                const double gap =
                    std::abs(a - other.m_arrays[array][i]) / std::max(1.0, std::abs(a));
                worst = std::isfinite(gap) ? std::max(worst, gap) : INFINITY;
            }
        }
        return worst;
    }

private:
    Random m_random;
    std::uint64_t m_draws = 0;
    std::deque<std::vector<float>> m_arrays;
    std::deque<std::vector<Offset>> m_tables;
};

void callProducts(const Kernels& k, Operands& o) {
    const Index depth = o.upTo(StripProduct::kChunkDepth);
    PanelProduct p{.rows = o.upTo(21), .columns = o.upTo(90), .depth = depth};
    float* a = o.numbers(p.rows * depth);
    std::replace_if(a, a + p.rows * depth, [](float x) { return x < 0; }, 0.0F);
    const float* b = o.numbers(depth * p.columns);
    const float* bias = o.maybe(p.columns);
    const bool strip = o.toss();
    p.a = a;
    std::tie(p.aRowStep, p.aDepthStep) =
        strip || o.toss() ? std::pair<Index, Index>(depth, 1) : std::pair<Index, Index>(1, p.rows);
    if (!strip && o.toss()) {
        p.aRows = o.offsets(p.rows, p.rows, p.aRowStep);
        p.aDepths = o.offsets(depth, depth, p.aDepthStep);
    }
    const Index columns = p.cStep = p.columns;
    float* c = o.numbers(p.rows * columns);
    p.accumulate = o.toss();
    p.bStep = roundUp(columns, k.vectorWidth);
    std::vector<float> packed(depth * p.bStep);
    k.copyPadded(b, columns, depth, columns, packed.data(), p.bStep);
    if (strip && k.multiplyStrip != nullptr) {
        std::vector<std::uint64_t> bits(p.rows);
        k.findNonZeros(a, depth, p.rows, depth, bits.data());
        k.multiplyStrip({p.rows, columns, a, depth, bits.data(), packed.data(), c, columns, bias,
                         p.accumulate});
        return;
    }
    for (Index column = 0; column < columns; column += k.panelWidth) {
        p.columns = std::min(k.panelWidth, columns - column);
        p.b = packed.data() + column;
        p.c = c + column;
        p.bias = bias != nullptr ? bias + column : nullptr;
        k.multiplyPanel(p);
    }
}

void callFunctions(const Kernels& k, Operands& o) {
    using Kind = Pointwise::Kind;
    const Index n = o.upTo(100);
    for (int i = 0; i <= static_cast<int>(Kind::Square); ++i) {
        const Pointwise function{static_cast<Kind>(i), -0.4F, 0.7F};
        float* x = o.numbers(n, function.kind == Kind::Log || function.kind == Kind::Sqrt);
        std::for_each(x, x + n, [](float& number) { number *= 2; });
        k.pointwise(function, x, o.numbers(n), n);
        k.pointwiseBack(function, x, o.numbers(n), o.numbers(n), n);
    }
    k.arithmetic(static_cast<Arithmetic>(o.upTo(4) - 1), o.numbers(n), o.numbers(n), o.numbers(n),
                 n);
    k.addProducts(o.numbers(n), o.numbers(n), o.numbers(n), n);
    k.logMagnitude(o.numbers(2 * n), o.numbers(n), n);
    k.scalePairs(o.numbers(2 * n), o.numbers(n), o.numbers(2 * n), n);
    k.dotPairs(o.numbers(2 * n), o.numbers(2 * n), o.numbers(n), n);
}

void callSums(const Kernels& k, Operands& o) {
    const Index count = o.upTo(9000);
    o.note(k.sum(o.numbers(count, true), count));
    o.note(k.dot(o.numbers(count, true), o.numbers(count, true), count));
    const Index rows = o.upTo(70);
    const Index n = o.upTo(100);
    k.columnSums(o.numbers(rows * (n + 3)), rows, n, n + 3, o.numbers(n));
    k.transpose(o.numbers(rows * n), n, rows, n, o.numbers(n * (rows + 1)), rows + 1, nullptr,
                false);
    float* y = o.numbers(n);
    o.note(k.softmax(o.numbers(n), y, n));
    k.softmaxBack(y, o.numbers(n), o.numbers(n), n);
}

void callNorms(const Kernels& k, Operands& o) {
    const Index rows = o.upTo(70);
    const Index n = 2 + o.upTo(100);
    const ChannelMap map{
        rows,         n,        o.numbers(rows * n),       o.numbers(n), o.numbers(n),
        o.numbers(n), o.toss(), o.toss() ? 1.5F : INFINITY};
    const float* dy = o.numbers(rows * n);
    k.channelMoments(map, o.numbers(n), o.numbers(n));
    const Pointwise silu{Pointwise::Kind::Silu};
    const float* scale = o.maybe(n);
    k.finish({scale, scale != nullptr ? o.maybe(n) : nullptr, o.maybe(rows * (n + 1)),
              o.toss() ? &silu : nullptr},
             {map.x, n, nullptr, rows, n}, o.numbers(rows * (n + 1)), n + 1);
    k.channelGradientSums(map, dy, o.numbers(n), o.numbers(n));
    k.mapChannelsBack(map, dy, o.numbers(n), o.numbers(n), o.numbers(rows * n));
    float* moments = o.numbers(2);
    k.layerNorm(map.x, map.scale, o.maybe(n), 1e-5F, o.numbers(n), moments, n);
    k.layerNormBack(map.x, map.scale, moments, dy, o.maybe(n), o.numbers(n), o.numbers(n), n);
}

void callWindows(const Kernels& k, Operands& o) {
    constexpr Index kTaps = 7;
    const PixelWindows w = o.windows(kTaps);
    const Index outputs = w.outputs * w.channels;
    const float* x = o.numbers(w.inputs * w.channels);
    float* winners = o.maybe(outputs);
    k.maxPool(w, x, o.numbers(outputs), winners);
    k.averagePool(w, x, o.numbers(outputs));
    k.poolBack(w, o.numbers(outputs), winners, o.numbers(w.inputs * w.channels));
    k.depthwise(w, x, o.numbers(kTaps * w.channels), o.maybe(w.channels), o.numbers(outputs));
    k.depthwiseBack(w, x, o.numbers(outputs), o.numbers(kTaps * w.channels));
}

void callTiles(const Kernels& k, Operands& o) {
    Tiles t{.part = static_cast<TilePart>(o.upTo(3) - 1),
            .kind = static_cast<TileKind>(o.upTo(3) - 1),
            .channels = o.upTo(40)};
    t.side = t.kind == TileKind::Large ? 4 : 2;
    if (t.part != TilePart::Weights) {
        t.height = o.upTo(13);
        t.width = o.upTo(13);
        t.top = t.left = t.part == TilePart::Inputs ? o.upTo(3) - 1 : 0;
        t.down = piecesOf(t.height, t.side);
        t.across = piecesOf(t.width, t.side);
    }
    t.first = o.upTo(t.down * t.across);
    t.count = 3 * t.down * t.across - t.first;
    t.pixelStep = t.tileStep = t.channels + 2;
    t.planeStep = t.count * t.tileStep;
    const Index size = 3 * t.height * t.width * t.pixelStep;
    k.toPlanes(t, o.numbers(size), o.numbers(36 * t.planeStep));
    if (t.part != TilePart::Inputs) {
        k.fromPlanes(t, o.numbers(36 * t.planeStep), o.numbers(size), o.maybe(t.channels));
    }
}

void callCells(const Kernels& k, Operands& o) {
    const Index n = o.upTo(70);
    const Cell cell{static_cast<Cell::Kind>(o.upTo(4) - 1),
                    n,
                    o.numbers(4 * n),
                    o.numbers(n),
                    o.numbers(n),
                    o.maybe(n)};
    k.cell(cell, o.numbers(4 * n), o.numbers(n));
    k.cellBack(cell, {o.maybe(n), o.numbers(n), o.numbers(n), o.numbers(4 * n), o.numbers(4 * n)});
}

void callUpdates(const Kernels& k, Operands& o) {
    const Index n = o.upTo(100);
    Update u{0.7F, 0.1F, 1, 0.3F, 0.8F, o.toss(), 0.1F, 0.01F, 1.2F, 1e-3F};
    k.sgd(u, o.numbers(n), o.numbers(n), o.maybe(n), nullptr, n);
    k.rmsProp(u, o.numbers(n), o.numbers(n), o.numbers(n, true), o.maybe(n), n);
    u.shrink = 0.9F;
    k.adam(u, o.numbers(n), o.numbers(n), o.numbers(n), o.numbers(n, true), n);
}

} // namespace

class PortableTest : public QObject {
    Q_OBJECT

private slots:
    void theExponentialIsRightOverItsWholeRange() {
        std::vector<float> x{-INFINITY, -200, 0, 88.8F, INFINITY, NAN};
        const std::size_t special = x.size();
        for (int i = -87'000; i <= 88'700; i += 7) {
            x.push_back(static_cast<float>(i) / 1000);
        }
        for (const std::string& build : availableKernels()) {
            if (build == "baseline") {
                continue; // It has Eigen's.
            }
            std::vector<float> y(x.size());
            Cpu({.threads = 1, .kernels = build})
                .kernels()
                .pointwise({Pointwise::Kind::Exp}, x.data(), y.data(), std::ssize(x));
            QCOMPARE(std::vector(y.begin(), y.begin() + 5),
                     (std::vector<float>{0, 0, 1, INFINITY, INFINITY}));
            QVERIFY(std::isnan(y[5]));
            for (std::size_t i = special; i < x.size(); ++i) {
                QVERIFY(std::abs(y[i] / std::exp(double{x[i]}) - 1) < 1.2e-7);
            }
        }
    }

    void tunedKernelsGiveWhatThePortableOnesDo() {
        const Cpu portable({.threads = 1, .kernels = "baseline"});
        const std::map<std::string, void (*)(const Kernels&, Operands&)> families{
            {"products", callProducts}, {"functions", callFunctions}, {"sums", callSums},
            {"norms", callNorms},       {"windows", callWindows},     {"tiles", callTiles},
            {"cells", callCells},       {"updates", callUpdates}};
        for (const std::string& build : availableKernels()) {
            const Cpu tuned({.threads = 1, .kernels = build});
            for (const auto& [family, call] : families) {
                for (int seed = 0; seed < 60; ++seed) {
                    Operands expected(seed);
                    Operands found(seed);
                    call(portable.kernels(), expected);
                    call(tuned.kernels(), found);
                    const double difference = expected.differenceTo(found);
                    QVERIFY2(difference < 2e-5,
                             fmt::format("{}, {}, seed {}: {}", build, family, seed, difference)
                                 .c_str());
                }
            }
        }
    }
};

QTEST_GUILESS_MAIN(PortableTest)
#include "portable_test.moc"
