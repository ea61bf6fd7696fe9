#include "core/base/random.h"
#include "core/engine/layers/depthwise_correlation.h"
#include "core/engine/layers/direct_correlation.h"
#include "core/engine/layers/pixel_correlation.h"
#include "core/engine/layers/winograd_correlation.h"

#include <QTest>

using namespace thaw;

namespace {

Correlation::Sizes sizesOf(Index images, std::array<Index, 2> size, std::array<Index, 2> channels,
                           WindowAxis axis = {.kernel = 3, .before = 1}, Index groups = 1) {
    axis.after = axis.before;
    Window window{{axis, axis}};
    window.axes[0].input = size[0];
    window.axes[1].input = size[1];
    window.slide();
    return {window, images, channels[0], channels[1], groups};
}

/// Seeded operands, and the three products of a way of computing them.
struct Products {
    explicit Products(const Correlation::Sizes& given)
        : sizes(given),
          weights("weight", {given.yChannels, given.xChannels / given.groups, given.window.taps()},
                  0),
          x(given.images * given.window.inputs() * given.xChannels),
          y(given.images * given.window.outputs() * given.yChannels) {
        weights.allocate();
        const auto fill = [](float* numbers, Index count, int seed) {
            for (Index i = 0; i < count; ++i) {
                numbers[i] = Random(seed).normal(i);
            }
        };
        fill(weights.edit(), weights.size(), 1);
        fill(x.data(), std::ssize(x), 2);
        fill(y.data(), std::ssize(y), 3);
    }

    std::array<Floats, 3> by(Correlation& way, Cpu& cpu, const float* bias = nullptr) const {
        const Correlation::Needs needs = way.needs();
        std::array results{Floats(y.size(), NAN), Floats(x.size(), NAN),
                           Floats(weights.size(), NAN)};
        way.toY(cpu, x.data(), {results[0].data(), bias}, Floats(needs.toY, NAN).data());
        way.toX(cpu, y.data(), {results[1].data()}, Floats(needs.toX, NAN).data());
        way.weightGradient(cpu, x.data(), y.data(), results[2].data(),
                           Floats(needs.forWeights, NAN).data());
        return results;
    }

    std::array<Floats, 3> special(const CpuSettings& settings, const float* bias = nullptr) const {
        Cpu cpu(settings);
        if (DepthwiseCorrelation::suits(sizes)) {
            DepthwiseCorrelation way(sizes, weights);
            return by(way, cpu, bias);
        }
        if (PixelCorrelation::suits(sizes)) {
            PixelCorrelation way(sizes, weights);
            return by(way, cpu, bias);
        }
        THAW_ASSERT(WinogradCorrelation::suits(sizes));
        WinogradCorrelation way(sizes, weights, cpu.threads());
        return by(way, cpu, bias);
    }

    Correlation::Sizes sizes;
    Variable weights;
    Floats x;
    Floats y;
};

double relativeError(const Floats& found, const Floats& expected) {
    double error = 0;
    double size = 0;
    for (std::size_t i = 0; i < found.size(); ++i) {
        error += std::pow(found[i] - expected[i], 2);
        size += std::pow(expected[i], 2);
    }
    return std::sqrt(error / size);
}

std::vector<Correlation::Sizes> specialSizes() {
    std::vector sizes{
        sizesOf(3, {6, 6}, {17, 21}),
        sizesOf(2, {7, 12}, {35, 16}),
        sizesOf(2, {9, 10}, {16, 131}, {.kernel = 3}),
        sizesOf(2, {5, 2}, {20, 16}, {.kernel = 3, .before = 3}),
        sizesOf(41, {15, 16}, {16, 19}),
        sizesOf(5, {2, 2}, {18, 33}),
        sizesOf(7, {2, 2}, {150, 133}),
        sizesOf(19, {7, 8}, {129, 141}),
        sizesOf(3, {7, 9}, {48, 48}, {.kernel = 3, .before = 1}, 3),
        sizesOf(35, {15, 14}, {34, 42}, {.kernel = 3, .before = 1}, 2),
        sizesOf(3, {2, 2}, {120, 80}, {.kernel = 3, .before = 1}, 5),
        sizesOf(2, {9, 6}, {262, 140}, {.kernel = 3}, 2),
        sizesOf(3, {5, 7}, {67, 131}, {}),
        sizesOf(3, {41, 37}, {9, 70}, {}),
        sizesOf(9, {13, 11}, {75, 75}, {.kernel = 3, .before = 1}, 75),
        sizesOf(3, {8, 11}, {5, 5}, {.kernel = 5, .stride = 2, .before = 2}, 5),
        sizesOf(2, {9, 7}, {9, 9}, {.kernel = 2, .stride = 3, .dilation = 2, .before = 3}, 9)};
    for (const Index kernel : {3, 5, 7}) {
        for (const Index stride : {1, 2}) {
            for (const Index before : {Index{0}, kernel / 2, kernel}) {
                sizes.push_back(sizesOf(2, {8, 37 + before}, {19, 19},
                                        {.kernel = kernel, .stride = stride, .before = before},
                                        19));
            }
        }
    }
    for (const Index group : {2, 4, 8}) {
        for (const Index stride : {1, 2}) {
            sizes.push_back(sizesOf(3, {9, 31}, {5 * group, 5 * group},
                                    {.kernel = 3, .stride = stride, .before = 1}, 5));
        }
    }
    return sizes;
}

} // namespace

class CorrelationTest : public QObject {
    Q_OBJECT

private slots:
    void specialWaysGiveTheDirectSums() {
        Cpu portable({.threads = 1, .kernels = "baseline"});
        for (const Correlation::Sizes& sizes : specialSizes()) {
            const Products products(sizes);
            DirectCorrelation direct(sizes, products.weights);
            const auto expected = products.by(direct, portable);
            for (const std::string& kernels : availableKernels()) {
                const auto found = products.special({2, kernels});
                for (std::size_t i = 0; i < found.size(); ++i) {
                    const double error = relativeError(found[i], expected[i]);
                    QVERIFY2(error < 3e-6,
                             fmt::format("{} channels, product {}: {}", sizes.xChannels, i, error)
                                 .c_str());
                }
            }
        }
    }

    void bitsDependNeitherOnThreadsNorOnTheBatch() {
        for (Correlation::Sizes sizes : specialSizes()) {
            const Products products(sizes);
            const auto expected = products.special({1});
            for (const int threads : {2, 3, 16}) {
                QVERIFY(products.special({threads}) == expected);
            }
            sizes.images = 1;
            const Floats alone = Products(sizes).special({1})[0];
            QVERIFY(std::equal(alone.begin(), alone.end(), expected[0].begin()));
        }
    }

    void groupsGiveTheSumsOfWeightsThatAreZeroBetweenThem() {
        Cpu cpu({.threads = 3});
        Cpu alone({.threads = 1});
        for (Index seed = 0; seed < 60; ++seed) {
            auto pick = [random = Random(seed), turn = 0](Index least, Index most) mutable {
                return least + static_cast<Index>(random.bits(turn++) % (most - least + 1));
            };
            const Index groups = pick(2, 4);
            const Index inputs = pick(1, 20);
            const Index outputs = pick(1, 20);
            Correlation::Sizes sizes = sizesOf(pick(1, 3), {pick(9, 50), 9 + seed % 7},
                                               {groups * inputs, groups * outputs},
                                               {.kernel = pick(1, 4),
                                                .stride = pick(1, 3),
                                                .dilation = pick(1, 2),
                                                .before = pick(0, 3)},
                                               groups);
            const Products grouped(sizes);
            DirectCorrelation way(sizes, grouped.weights);
            const auto found = grouped.by(way, cpu);
            QVERIFY(found == grouped.by(way, alone));

            sizes.groups = 1;
            Products whole(sizes);
            const Index row = inputs * sizes.window.taps();
            float* weights = whole.weights.edit();
            std::fill_n(weights, whole.weights.size(), 0.0F);
            for (Index output = 0; output < sizes.yChannels; ++output) {
                std::copy_n(grouped.weights.data() + output * row, row,
                            weights + (output * groups + output / outputs) * row);
            }
            DirectCorrelation plain(sizes, whole.weights);
            const auto expected = whole.by(plain, alone);
            QVERIFY(relativeError(found[0], expected[0]) < 3e-6);
            QVERIFY(relativeError(found[1], expected[1]) < 3e-6);
        }
    }

    void bfloat16GivesTheSumsOfRoundedNumbers() {
        Cpu rounding({.threads = 3});
        rounding.useBfloat16(true);
        if (!rounding.usesBfloat16()) {
            QSKIP("This processor does not multiply bfloat16.");
        }
        Cpu exact({.threads = 1});
        for (const Correlation::Sizes& sizes :
             {sizesOf(3, {19, 21}, {3, 50}, {.kernel = 7, .stride = 2, .before = 3}),
              sizesOf(5, {15, 17}, {67, 131}, {.kernel = 3, .stride = 2, .before = 1}),
              sizesOf(2, {31, 9}, {129, 49}, {.kernel = 1}),
              sizesOf(2, {20, 20}, {1, 64}, {.kernel = 7, .dilation = 2})}) {
            // Numbers that bfloat16 holds exactly leave only the order of the sums to differ.
            Products products(sizes);
            for (const std::span numbers :
                 {std::span(products.x.data(), products.x.size()),
                  std::span(products.y.data(), products.y.size()),
                  std::span(products.weights.edit(), products.weights.size())}) {
                std::ranges::for_each(numbers, [](float& x) { x = std::round(16 * x) / 16; });
            }
            DirectCorrelation direct(sizes, products.weights);
            const auto expected = products.by(direct, exact);
            const auto found = products.by(direct, rounding);
            for (std::size_t i = 0; i < found.size(); ++i) {
                QVERIFY(relativeError(found[i], expected[i]) < 3e-6);
            }
        }
    }

    void aWindowOfZerosGivesExactlyItsBiasOfZero() {
        constexpr Index kChannels = 16;
        Products products(sizesOf(1, {8, 8}, {kChannels, kChannels}));
        std::fill_n(products.x.begin(), 8 * kChannels * 3, 0.0F);
        const Floats y = products.special({1}, Floats(kChannels).data())[0];
        QCOMPARE(std::ranges::count(y, 0.0F), 8 * kChannels * 2);
    }
};

QTEST_GUILESS_MAIN(CorrelationTest)
#include "correlation_test.moc"
