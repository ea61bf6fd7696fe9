#include "core/base/machine.h"
#include "core/base/random.h"
#include "core/engine/kernels/product.h"
#include "tests/support/errors.h"
#include "tests/support/scratch.h"

#include <QTest>

using namespace thaw;

namespace {

Floats normalNumbers(Index count, const Random& random) {
    Floats numbers(count);
    for (Index i = 0; i < count; ++i) {
        numbers[i] = random.normal(i);
    }
    return numbers;
}

/// A product of seeded size and layout, with its operands. Some are too large for one block.
struct RandomProduct {
    explicit RandomProduct(const Random& random) {
        const bool large = random.below(6, 4) == 0;
        const auto size = [&](int index) {
            const int most = large || random.below(9 + index, 4) == 0 ? 700 : 130;
            return static_cast<Index>(random.below(index, most)) + (large ? 128 : 1);
        };
        const Index rows = size(0);
        const Index columns = size(1);
        const Index depth = size(2);
        a = normalNumbers(rows * depth, random.derive("a"));
        if (random.below(5, 2) == 0) { // As after a relu, which takes the path that skips zeros.
            std::ranges::replace_if(a, [](float x) { return x < 0.3F; }, 0.0F);
        }
        b = normalNumbers(depth * columns, random.derive("b"));
        bias = normalNumbers(columns, random.derive("bias"));
        c.resize(rows * columns);
        product = {
            .rows = rows,
            .columns = columns,
            .depth = depth,
            .a = random.below(3, 2) == 0 ? Matrix{a.data(), depth} : Matrix{a.data(), 1, rows},
            .b = random.below(4, 2) == 0 ? Matrix{b.data(), columns} : Matrix{b.data(), 1, depth},
            .c = c.data()};
    }

    /// The largest error of some elements, against sums in double precision.
    double error() const {
        double worst = 0;
        for (Index at = std::ssize(c) - 1; at >= 0; at -= 1 + std::ssize(c) / 200) {
            const Index row = at / product.columns;
            const Index column = at % product.columns;
            double sum = product.bias != nullptr ? bias[column] : 0;
            for (Index k = 0; k < product.depth; ++k) {
                sum += static_cast<double>(a[row * product.a.rowStep + k * product.a.columnStep]) *
                       b[k * product.b.rowStep + column * product.b.columnStep];
            }
            worst = std::max(worst, std::abs(c[at] - sum));
        }
        return worst;
    }

    /// To the nearest bfloat16, or the even one.
    void roundOperands() {
        for (Floats* numbers : {&a, &b}) {
            for (float& number : *numbers) {
                const auto bits = std::bit_cast<std::uint32_t>(number);
                number = std::bit_cast<float>((bits + 0x7FFF + ((bits >> 16) & 1)) & 0xFFFF0000);
            }
        }
    }

    Floats a;
    Floats b;
    Floats bias;
    Floats c;
    Product product;
};

} // namespace

class ProductTest : public QObject {
    Q_OBJECT

private slots:
    void everyBuildMultipliesAnyShape() {
        for (const std::string& kernels : availableKernels()) {
            Cpu cpu({.threads = 3, .kernels = kernels});
            for (int seed = 0; seed < 60; ++seed) {
                RandomProduct one{Random(seed)};
                multiplyOverBatch(cpu, one.product);
                QVERIFY2(one.error() < 2e-4, qPrintable(QString::number(seed)));
                one.product.bias = one.bias.data();
                multiply(cpu, one.product);
                QVERIFY2(one.error() < 2e-4, qPrintable(QString::number(seed)));
            }
        }
    }

    void bfloat16RoundsTheOperandsOfLargeProductsAlone() {
        Cpu cpu({.threads = 3});
        cpu.useBfloat16(true);
        if (!cpu.usesBfloat16()) {
            QSKIP("This processor does not multiply bfloat16.");
        }
        int rounded = 0;
        for (int seed = 0; seed < 80; ++seed) {
            RandomProduct one{Random(seed)};
            one.product.bias = seed % 2 == 0 ? one.bias.data() : nullptr;
            (seed % 2 == 0 ? multiply : multiplyOverBatch)(cpu, one.product);
            if (roundsOperands(cpu, one.product.columns, one.product.depth)) {
                QVERIFY(one.error() > 2e-3);
                one.roundOperands();
                ++rounded;
            }
            QVERIFY2(one.error() < 2e-4, qPrintable(QString::number(seed)));
        }
        QVERIFY(rounded > 20 && rounded < 80);
    }

    void bitsDependNeitherOnRowNorThreadsNorPacking_data() {
        QTest::addColumn<bool>("bfloat16");
        QTest::newRow("float32") << false;
        QTest::newRow("bfloat16") << true;
    }

    void bitsDependNeitherOnRowNorThreadsNorPacking() {
        QFETCH(const bool, bfloat16);
        for (const std::string& kernels : bfloat16 ? Names{defaultKernels()} : availableKernels()) {
            Cpu several({.threads = 3, .kernels = kernels});
            Cpu single({.threads = 1, .kernels = kernels});
            several.useBfloat16(bfloat16);
            single.useBfloat16(bfloat16);
            for (int seed = 100; seed < 140; ++seed) {
                RandomProduct one{Random(seed)};
                multiply(several, one.product);
                const Floats together = one.c;
                PackedMatrix packed;
                packed.pack(several, one.product.b, one.product.depth, one.product.columns);
                Product alone = one.product;
                alone.rows = 1;
                alone.packedB = &packed;
                std::ranges::fill(one.c, 0);
                for (Index row = 0; row < one.product.rows; ++row) {
                    multiply(single, alone);
                    alone.a.data += alone.a.rowStep;
                    alone.c += alone.columns;
                }
                QVERIFY((Tensor{{}, one.c}) == (Tensor{{}, together}));
            }
        }
    }

    void aSumOverABatchHasTheSameBitsOnAnyThreads() {
        for (const Index depth : {1100, 2500, 9001}) {
            const Floats a = normalNumbers(depth * 37, Random(1));
            const auto sumOn = [&](int threads) {
                Cpu cpu({.threads = threads});
                Floats c(std::size_t{37} * 29);
                multiplyOverBatch(cpu, {.rows = 37,
                                        .columns = 29,
                                        .depth = depth,
                                        .a = {a.data(), 1, 37},
                                        .b = {a.data(), 29},
                                        .c = c.data()});
                return c;
            };
            for (const int threads : {2, 3, 16}) {
                QVERIFY(sumOn(threads) == sumOn(1));
            }
        }
    }

    void everyPartRunsExactlyOnce() {
        Cpu cpu({.threads = 4});
        std::vector<int> visits(1000);
        constexpr int kRounds = 3000;
        for (int round = 0; round < kRounds; ++round) {
            cpu.split(std::ssize(visits), 1e6, [&](Part part) {
                std::for_each(visits.begin() + part.begin, visits.begin() + part.end,
                              [](int& count) { ++count; });
            });
        }
        QCOMPARE(std::ranges::count(visits, kRounds), std::ssize(visits));
    }

    void theStrictestQuotaOfCoresCounts() {
        const test::Scratch scratch;
        const auto group = [&](const std::string& name, std::string_view quota) {
            return scratch.write(name + "/cpu.max", quota).parent_path();
        };
        const auto free = group("free", "max 100000\n");
        QVERIFY(!coresGrantedBy({free, free / "absent"}));
        QCOMPARE(coresGrantedBy(
                     {group("few", "150000 100000\n"), free, group("many", "400000 50000\n")}),
                 1.5);
    }

    void unknownKernelsAreRefused() {
        VERIFY_CONTAINS(test::errorOf([] { Cpu cpu({.kernels = "mmx"}); }),
                        "no kernels \"mmx\" for this processor");
    }
};

QTEST_GUILESS_MAIN(ProductTest)
#include "product_test.moc"
