#include "core/base/files.h"
#include "core/base/random.h"
#include "core/record/metrics_csv.h"
#include "core/record/metrics_reader.h"
#include "core/record/metrics_writer.h"
#include "tests/support/errors.h"
#include "tests/support/scratch.h"
#include "tests/support/size_cap.h"

#include <QTest>

#include <bit>
#include <numeric>

namespace thaw {

namespace {

using Steps = std::vector<std::int64_t>;

const std::vector<Column> kMetricsColumns{{Column::Kind::Loss, "error"},
                                          {Column::Kind::GradientNorm, "A", "main"},
                                          {Column::Kind::Trained, "A"}};

std::vector<float> metricsRowOf(std::int64_t step) {
    const float value = Random(1).normal(static_cast<std::uint64_t>(step));
    return {value, step % 7 < 3 ? NAN : value * value, 1};
}

void appendMetrics(MetricsWriter& writer, std::int64_t lastStep, std::int64_t flushEvery = 10) {
    while (writer.stepsDone() < lastStep) {
        writer.append(metricsRowOf(writer.stepsDone() + 1));
        if (writer.stepsDone() % flushEvery == 0) {
            writer.flush();
        }
    }
}

void writeMetrics(const std::filesystem::path& file, std::int64_t stepsDone, std::int64_t lastStep,
                  std::int64_t flushEvery = 10) {
    MetricsWriter writer(file, kMetricsColumns, stepsDone);
    appendMetrics(writer, lastStep, flushEvery);
}

/// The steps of the rows that are left to read, with -1 for a row that differs from what was
/// written.
Steps soundSteps(MetricsReader& reader) {
    Steps steps;
    while (const MetricsBlock* block = reader.next()) {
        for (std::size_t row = 0; row < block->rows; ++row) {
            const std::int64_t step = block->firstStep + static_cast<std::int64_t>(row);
            const std::vector<float> expected = metricsRowOf(step);
            steps.push_back(step);
            for (std::size_t column = 0; column < expected.size(); ++column) {
                if (std::bit_cast<int>(block->at(row, column)) !=
                    std::bit_cast<int>(expected[column])) {
                    steps.back() = -1;
                }
            }
        }
    }
    return steps;
}

Steps soundSteps(const std::filesystem::path& file) {
    MetricsReader reader(file);
    return soundSteps(reader);
}

Steps stepsFromTo(std::int64_t first, std::int64_t last) {
    Steps steps(static_cast<std::size_t>(last - first + 1));
    std::iota(steps.begin(), steps.end(), first);
    return steps;
}

} // namespace

class MetricsTest : public QObject {
    Q_OBJECT

private slots:
    void init() { m_file = m_scratch / QTest::currentTestFunction(); }

    void readsBackEveryBit() {
        writeMetrics(m_file, 0, 30000, 9001);
        MetricsReader reader(m_file);
        QVERIFY(reader.columns() == kMetricsColumns);
        QCOMPARE(soundSteps(reader), stepsFromTo(1, 30000));
        QVERIFY(reader.damage().empty());
        QVERIFY(file_size(m_file) < 30000 * 2 * sizeof(float) + 1000);
    }

    void seeksBackToAnyStep() {
        writeMetrics(m_file, 0, 100000, 100);
        MetricsReader reader(m_file);
        while (reader.next() != nullptr) {
        }
        for (const std::int64_t step : {0, 1, 100, 101, 54321, 100000}) {
            reader.seek(step);
            const std::int64_t first = reader.next()->firstStep;
            QVERIFY(first <= std::max<std::int64_t>(step, 1) && first > step - 20000);
        }
        QVERIFY(reader.damage().empty());
    }

    void followsAGrowingFile() {
        MetricsWriter writer(m_file, kMetricsColumns);
        MetricsReader reader(m_file);
        QVERIFY(reader.next() == nullptr);
        appendMetrics(writer, 25);
        QCOMPARE(soundSteps(reader), stepsFromTo(1, 20));
        writer.sync();
        QCOMPARE(soundSteps(reader), stepsFromTo(21, 25));
        QVERIFY(!reader.rewritten());
    }

    void reopensAtAnyStep() {
        for (const std::int64_t step : {0, 1, 10, 15, 40}) {
            writeMetrics(m_file, 0, 40);
            writeMetrics(m_file, step, step + 3);
            QCOMPARE(soundSteps(m_file), stepsFromTo(1, step + 3));
        }
    }

    void noticesRowsThatWereReplaced() {
        for (const std::int64_t step : {20, 25}) {
            writeMetrics(m_file, 0, 40);
            MetricsReader reader(m_file);
            soundSteps(reader);
            {
                // One row differs, and the last block that was read comes out the same.
                MetricsWriter writer(m_file, kMetricsColumns, step);
                writer.append(std::vector{1.0F, 2.0F, 1.0F});
                appendMetrics(writer, 60);
            }
            QVERIFY(reader.rewritten());
            QVERIFY(reader.next() == nullptr);
            QVERIFY(reader.damage().empty());
        }
    }

    void startsAfterACheckpoint() {
        writeMetrics(m_file, 500, 520);
        MetricsReader reader(m_file);
        QCOMPARE(soundSteps(reader), stepsFromTo(501, 520));
        QVERIFY(reader.damage().empty());
    }

    void carriesRowsOverToOtherColumns() {
        writeMetrics(m_file, 0, 20);
        const std::vector<Column> columns{{Column::Kind::Frozen, "A"}, kMetricsColumns[0]};
        {
            const MetricsWriter writer(m_file, columns, 20);
        }
        const LatestMetrics latest = latestMetrics(m_file);
        QVERIFY(latest.columns ==
                (std::vector{columns[0], columns[1], kMetricsColumns[1], kMetricsColumns[2]}));
        QVERIFY(std::isnan(latest.values[0]));
        QCOMPARE(latest.values[1], metricsRowOf(20)[0]);
    }

    void takesNewColumnsWhileTheDiskIsFull() {
        writeMetrics(m_file, 0, 20);
        {
            MetricsWriter writer(m_file, kMetricsColumns, 20);
            const test::SizeCap full(1);
            writer.setColumns({{Column::Kind::Metric, "f1"}, kMetricsColumns[0]});
            writer.amend(std::array{0.5F, NAN});
            writer.append(std::array{NAN, 7.0F});
            QVERIFY_THROWS_EXCEPTION(WriteError, writer.flush());
            const test::SizeCap room(RLIM_INFINITY);
            writer.flush();
        }
        MetricsReader reader(m_file);
        Names cells;
        while (const MetricsBlock* block = reader.next()) {
            for (std::size_t row = 0; row < block->rows; ++row) {
                cells.push_back(fmt::format("{} {}", block->at(row, 0), block->at(row, 1)));
            }
        }
        QCOMPARE(cells.size(), 21);
        QCOMPARE(cells[19], fmt::format("0.5 {}", metricsRowOf(20)[0]));
        QCOMPARE(cells[20], "nan 7");
    }

    void dropsATornTailWhereverItIsCut() {
        writeMetrics(m_file, 0, 0);
        const std::size_t headerBytes = file_size(m_file);
        writeMetrics(m_file, 0, 30);
        const std::string whole = readFile(m_file, 1 << 20);
        for (std::size_t size = 0; size < whole.size(); ++size) {
            const auto cut = m_scratch.write("cut", whole.substr(0, size));
            if (size < headerBytes) {
                VERIFY_CONTAINS(test::errorOf([&] { soundSteps(cut); }), "cut: is damaged");
                continue;
            }
            MetricsReader reader(cut);
            const std::size_t blocks = 3 * (size - headerBytes) / (whole.size() - headerBytes);
            QCOMPARE(soundSteps(reader), stepsFromTo(1, 10 * static_cast<std::int64_t>(blocks)));
            QVERIFY(reader.damage().empty());
        }
    }

    void namesAFlippedBitAndKeepsTheOtherBlocks() {
        writeMetrics(m_file, 0, 30);
        const std::string whole = readFile(m_file, 1 << 20);
        for (std::size_t at = 0; at < whole.size(); ++at) {
            std::string bytes = whole;
            bytes[at] = static_cast<char>(bytes[at] ^ (1 << (at % 8)));
            MetricsReader reader(m_scratch.write("flipped", bytes), &kMetricsColumns);
            const bool inHeader = reader.end().offset == 0;
            const Steps steps = soundSteps(reader);
            QCOMPARE(std::ssize(steps), inHeader ? 30 : 20);
            QCOMPARE(std::ranges::count(steps, -1), 0);
            QCOMPARE(std::ssize(reader.damage()), inHeader ? 0 : 1);
            if (!inHeader && steps[9] == 10 && steps[10] == 21) {
                VERIFY_CONTAINS(reader.damage()[0].c_str(), "steps 11 to 20 are damaged");
            }
        }
    }

    void repairsADamagedHeaderOnReopening() {
        writeMetrics(m_file, 0, 30);
        std::string bytes = readFile(m_file, 1 << 20);
        bytes[9] = 'x';
        writeFile(m_file, bytes);
        writeMetrics(m_file, 30, 35);
        QCOMPARE(soundSteps(m_file), stepsFromTo(1, 35));
    }

    void goesOnAfterAFullDisk() {
        MetricsWriter writer(m_file, kMetricsColumns);
        appendMetrics(writer, 20);
        std::optional<test::SizeCap> cap(file_size(m_file) + 50);
        int refusals = 0;
        while (writer.stepsDone() < 4200) {
            try {
                appendMetrics(writer, 4200, 1000);
            } catch (const WriteError& error) {
                refusals += error.diskFull() ? 1 : 0;
            }
        }
        cap.reset();
        QVERIFY(refusals > 4);
        MetricsReader reader(m_file);
        QCOMPARE(soundSteps(reader), stepsFromTo(1, 20));
        writer.flush();
        QCOMPARE(soundSteps(reader), stepsFromTo(21, 4200));
        QVERIFY(reader.damage().empty());
    }

    void copiesAPrefix() {
        writeMetrics(m_file, 0, 100);
        copyMetrics(m_file, m_scratch / "branch", 37);
        QCOMPARE(soundSteps(m_scratch / "branch"), stepsFromTo(1, 37));
        QCOMPARE(soundSteps(m_file), stepsFromTo(1, 100));
    }

    void findsTheLatestValues() {
        writeMetrics(m_file, 0, 210002, 1000);
        const LatestMetrics latest = latestMetrics(m_file);
        QCOMPARE(latest.step, 210002);
        QCOMPARE(latest.values[0], metricsRowOf(210002)[0]);
        QCOMPARE(latest.values[1], metricsRowOf(209999)[1]);
    }

    void writesCsv() {
        {
            MetricsWriter writer(m_file, {{Column::Kind::Loss, "=a,\"b\""}, kMetricsColumns[1]});
            writer.append(std::vector{0.1F, NAN});
            writer.append(std::vector{1.25e-7F, INFINITY});
            writer.append(std::vector{16777216.0F, 0.0F});
        }
        const auto csv = m_scratch / "out.csv";
        const std::string two =
            "step,\"loss/=a,\"\"b\"\"\",grad_norm/A@main\n1,0.1,\n2,1.25e-07,inf\n";
        QVERIFY(exportMetricsCsv(m_file, csv).empty());
        QCOMPARE(readFile(csv, 1000), two + "3,16777216,0\n");
        exportMetricsCsv(m_file, csv, 2);
        QCOMPARE(readFile(csv, 1000), two);
    }

private:
    test::Scratch m_scratch;
    std::filesystem::path m_file;
};

} // namespace thaw

QTEST_GUILESS_MAIN(thaw::MetricsTest)
#include "metrics_test.moc"
