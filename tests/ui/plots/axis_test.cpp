#include "core/base/random.h"
#include "ui/plots/axis.h"
#include "ui/plots/samples.h"

#include <QTest>

namespace thaw {

class AxisTest : public QObject {
    Q_OBJECT

private slots:
    void axesHoldTheirValuesAndHaveDistinctLabels() {
        const Random random(3);
        for (std::uint64_t draw = 0; draw < 20000; draw += 5) {
            const bool log = random.below(draw, 2) == 0;
            const double size = std::pow(10, 60 * random.uniform(draw + 1) - 30);
            const double low = log || random.below(draw + 2, 2) == 0 ? size : -size;
            const double high = low + size * std::pow(10, 16 * random.uniform(draw + 3) - 9);
            const Axis axis =
                valueAxis({low, high, log}, 2 + static_cast<int>(random.below(draw + 4, 7)));
            const QStringList labels = axis.ticks.values();
            const QByteArray about =
                QString("%1 to %2: %3").arg(low).arg(high).arg(labels.join(' ')).toUtf8();
            const double slack = 1e-8 * (log ? low : axis.high - axis.low);
            QVERIFY2(axis.low <= low + slack && axis.high >= high - 1e-8 * std::abs(high) - slack,
                     about);
            QVERIFY2(axis.low < axis.high && (!log || axis.low > 0), about);
            QVERIFY2(labels.size() >= 2 && labels.size() <= 11, about);
            QVERIFY2(QSet(labels.begin(), labels.end()).size() == labels.size(), about);
        }
    }

    void anExactAxisHasTicksWithinIt() {
        const Random random(4);
        for (std::uint64_t draw = 0; draw < 4000; draw += 4) {
            const double size = std::pow(10, 60 * random.uniform(draw) - 30);
            const double low = size * (random.uniform(draw + 1) - 0.5);
            const double high = low + size * std::pow(10, 8 * random.uniform(draw + 2) - 7);
            const Axis axis = exactAxis(low, high, static_cast<int>(random.below(draw + 3, 9)));
            const QStringList labels = axis.ticks.values();
            QVERIFY(labels.size() >= 2 && labels.size() <= 9);
            QCOMPARE(QSet(labels.begin(), labels.end()).size(), labels.size());
            QVERIFY(axis.ticks.firstKey() >= low && axis.ticks.lastKey() <= high);
        }
    }

    void zeroOnALogAxisHasAFloorOfItsOwn() {
        const auto axisFor = [](double last) {
            std::vector<Curve> curves(1);
            for (const double value : {1.0, 1e-6, last}) {
                curves[0].samples.push_back({1, value, value, value, value});
            }
            return valueAxis(extentOf(curves, true).value_or(Extent()), 5);
        };
        QCOMPARE(axisFor(0).ticks.first(), "0");
        QCOMPARE(axisFor(-1).ticks.first(), "≤ 0");
        QVERIFY(axisFor(0).shareOf(1e-6) > 0.1);
        QVERIFY(!axisFor(1e-3).ticks.values().contains("0"));
    }
};

} // namespace thaw

QTEST_GUILESS_MAIN(thaw::AxisTest)
#include "axis_test.moc"
