#include "core/base/files.h"
#include "core/engine/train/make_trainer.h"
#include "core/session/session.h"
#include "tests/support/errors.h"
#include "tests/support/recorded_run.h"
#include "tests/support/scratch.h"
#include "tests/ui/plots/scene_of.h"
#include "ui/plots/chart_layout.h"
#include "ui/plots/samples.h"

#include <QTest>

namespace thaw {

namespace {

using namespace std::chrono_literals;
using test::RecordedRun;
using test::sceneOf;

const Curve& curveNamed(const Plot& plot, const QString& label) {
    const auto curve = std::ranges::find(plot.curves, label, &Curve::label);
    THAW_ASSERT(curve != plot.curves.end());
    return *curve;
}

const Plot& gradientsOf(const Scene& scene) {
    return scene.plots.end()[-2];
}

QStringList curveLabels(const Plot& plot) {
    QStringList labels;
    for (const Curve& curve : plot.curves) {
        labels << curve.label;
    }
    labels.removeAll("");
    return labels;
}

/// A column by step, from 1.
std::vector<float> storedColumn(const std::filesystem::path& run, std::size_t column) {
    std::vector<float> values{NAN};
    MetricsReader reader(metricsFile(run));
    while (const MetricsBlock* block = reader.next()) {
        for (std::size_t row = 0; row < block->rows; ++row) {
            values.push_back(block->at(row, column));
        }
    }
    return values;
}

} // namespace

class SceneTest : public QObject {
    Q_OBJECT

private slots:
    void init() { m_folder = m_scratch / QTest::currentTestFunction(); }

    void bucketsEqualTheRowsAtEveryZoom() {
        constexpr std::size_t kNormOfA = 2;
        RecordedRun run(m_folder, {.turn = 37});
        RunSeries series(m_folder);
        const Random random(5);
        std::int64_t steps = 0;
        for (std::uint64_t draw = 0; draw < 240; draw += 4) {
            run.trainTo(steps += 1 + static_cast<std::int64_t>(random.below(draw, 3000)));
            QVERIFY(series.update(1h));
            const auto values = storedColumn(m_folder, kNormOfA);
            const auto first = 1 + static_cast<std::int64_t>(random.below(draw + 1, steps));
            const auto last =
                std::min(first + static_cast<std::int64_t>(random.below(draw + 2, 9000)), steps);
            const Buckets buckets =
                series.view({kNormOfA}, 1 << random.below(draw + 3, 8), first, last);
            const std::int64_t width = buckets.width();
            const auto found = buckets.series(0);
            std::size_t index = 0;
            for (std::int64_t start = (first - 1) / width * width; start < last;
                 start += width, ++index) {
                Bucket expected;
                for (std::int64_t step = start + 1; step <= std::min(start + width, steps);
                     ++step) {
                    const float value = values[static_cast<std::size_t>(step)];
                    expected.merge({std::isnan(value) ? 0 : 1, step, step, value, value, value});
                }
                const Bucket bucket = index < found.size() ? found[index] : Bucket();
                QCOMPARE(std::tie(bucket.count, bucket.first, bucket.last, bucket.low, bucket.high),
                         std::tie(expected.count, expected.first, expected.last, expected.low,
                                  expected.high));
                QCOMPARE(1 + bucket.sum, 1 + expected.sum);
            }
        }
        QVERIFY(!series.update(1h));
    }

    void startsAgainWhenTheRunIsRewound() {
        RecordedRun run(m_folder, {});
        run.trainTo(500);
        RunSeries series(m_folder);
        series.update(1h);
        run.rewindTo(200);
        run.trainTo(300);
        QVERIFY(series.update(1h));
        QCOMPARE(series.lastStep(), 300);
        QCOMPARE(series.whole(0).count, 300);
    }

    void readsALongRunInSlices() {
        RecordedRun(m_folder, {}).trainTo(20000);
        RunSeries series(m_folder);
        series.update(-1ms);
        QVERIFY(series.loading() > 0 && series.lastStep() < 20000);
        while (series.update(-1ms)) {
        }
        QVERIFY(!series.loading());
        QCOMPARE(series.whole(0).count, 20000);
    }

    void smoothsAsAMovingAverage() {
        RecordedRun(m_folder, {}).trainTo(300);
        const auto values = storedColumn(m_folder, 0);
        const Scene scene = sceneOf({m_folder});
        const auto& samples = curveNamed(scene.plots[0], "error").samples;
        QCOMPARE(samples.size(), 300);
        double average = 0;
        for (std::size_t step = 1; step <= 300; ++step) {
            average = 0.9 * average + 0.1 * values[step];
            QCOMPARE(samples[step - 1].value, average / (1 - std::pow(0.9, step)));
            QCOMPARE(samples[step - 1].mean, values[step]);
        }
        // A closer look does not change the line.
        const Scene zoomed = sceneOf({m_folder}, {.window = {20, 250}});
        const Sample first = curveNamed(zoomed.plots[0], "error").samples.front();
        QCOMPARE(first.step, 230);
        QVERIFY(std::abs(first.value / samples[229].value - 1) < 1e-3);
    }

    void leavesAGapWhileHeldUnlessItIsTooNarrowToSee() {
        RecordedRun(m_folder, {.submodels = {"A", "B", "C", "D"}, .turn = 5}).trainTo(100000);
        const auto gapsOfA = [](const Scene& scene) {
            return std::ranges::count_if(curveNamed(gradientsOf(scene), "A").samples,
                                         &Sample::isGap);
        };
        const Scene whole = sceneOf({m_folder});
        QCOMPARE(gapsOfA(whole), 0);
        QCOMPARE(whole.lanes[0].trained.size(), 1);
        QVERIFY(std::abs(whole.lanes[0].trained[0].duty - 0.25) < 0.01);
        const Scene close = sceneOf({m_folder}, {.window = {98, 50099}});
        QCOMPARE(gapsOfA(close), 4);
        QCOMPARE(close.lanes[1].trained[0].steps.from, 50005);
        QCOMPARE(close.lanes[1].trained[0].steps.to, 50010);
        QCOMPARE(close.lanes[1].trained[0].share, 1);
    }

    void showsAFreezeInTheCurveTheLaneAndAMarker() {
        RecordedRun run(m_folder, {.turn = 0});
        run.trainTo(4003);
        run.freeze(1);
        run.trainTo(9000);
        const Scene scene = sceneOf({m_folder});
        const Plot& gradients = gradientsOf(scene);
        QCOMPARE(curveLabels(gradients), QStringList({"A", "B", "B, probed"}));
        QVERIFY(curveNamed(gradients, "B").samples.back().step <= 4003);
        QVERIFY(curveNamed(gradients, "B, probed").samples.front().step > 4003);
        QCOMPARE(scene.lanes[1].trained.back().steps.to, 4003);
        QCOMPARE(scene.lanes[1].frozen.size(), 1);
        QCOMPARE(scene.lanes[1].frozen[0].from, 4003);
        QCOMPARE(scene.markers.size(), 1);
        QCOMPARE(scene.markers[0].labels[0], "Froze B");
        QCOMPARE(scene.markers[0].step, 4003);
    }

    void keepsGapsAndBlocksDownToAFewPixels() {
        RecordedRun(m_folder, {.submodels = {"A", "B", "C", "D"}, .turn = 5}).trainTo(6000);
        for (const double span : {100, 200, 600, 1600, 3000, 4800}) {
            const Scene scene = sceneOf({m_folder}, {.window = {span}});
            const auto& samples = curveNamed(gradientsOf(scene), "C").samples;
            QCOMPARE(std::ranges::none_of(samples, &Sample::isGap), span > 2000);
            QCOMPARE(scene.lanes[2].trained.size() == 1, span > 2000);
            QVERIFY(curveNamed(gradientsOf(scene), "C, probed").samples.empty());
        }
    }

    void goesIntoAWrapperAndOpensLanes() {
        RecordedRun run(m_folder / "wrapped", {.submodels = {"bert"}, .turn = 0});
        run.trainTo(100);
        run.freeze(0);
        run.trainTo(200);
        const Scene wrapped = sceneOf({run.folder()});
        QCOMPARE(curveLabels(gradientsOf(wrapped)),
                 QStringList({"in", "out", "frozen part, probed"}));
        QCOMPARE(wrapped.lanes.size(), 2);
        QCOMPARE(wrapped.lanes[1].label, "out");
        QCOMPARE(wrapped.lanes[1].frozen.at(0).from, 100);

        RecordedRun(m_folder / "two", {.turn = 0}).trainTo(50);
        const Scene opened = sceneOf({m_folder / "two"}, {.nodes = {.opened = {"A"}}});
        QCOMPARE(curveLabels(gradientsOf(opened)), QStringList({"A.body.in", "A.body.out", "B"}));
        QCOMPARE(opened.lanes.size(), 4);
        QCOMPARE(opened.lanes[1].label, "body.in");
    }

    void joinsValidationAcrossAFreeze() {
        RecordedRun run(m_folder, {});
        run.trainTo(200);
        run.freeze(0);
        run.trainTo(450);
        run.freeze(1);
        run.trainTo(600);
        const Scene scene = sceneOf({m_folder});
        QList<double> steps;
        for (const Sample& sample : curveNamed(scene.plots[0], "").samples) {
            steps << (sample.isGap() ? -1 : sample.step);
        }
        QCOMPARE(steps, QList<double>({100, 200, 300, 400, 500, 600}));
    }

    void addsTheNormsOfLayersAndGroups() {
        RecordedRun(m_folder, {.turn = 0}).trainTo(50);
        const Scene scene =
            sceneOf({m_folder}, {.nodes = {.added = {"A.body", "A.body.in", "gone.layer"}}});
        const Plot& plot = gradientsOf(scene);
        const double norm = curveNamed(plot, "A").samples[7].mean;
        QCOMPARE(static_cast<float>(curveNamed(plot, "A.body").samples[7].mean / norm), 1.0F);
        QCOMPARE(static_cast<float>(curveNamed(plot, "A.body.in").samples[7].mean / norm), 0.6F);
        QCOMPARE(plot.curves.size(), 4);
    }

    void drawsEachObjectiveThatUpdatesASubmodel() {
        using enum Column::Kind;
        create_directories(m_folder);
        MetricsWriter(metricsFile(m_folder), {{Loss, "real"},
                                              {Loss, "fake"},
                                              {Objective, "d"},
                                              {GradientNorm, "G", "d"},
                                              {GradientNorm, "G", "g"},
                                              {GradientNorm, "D", "d"},
                                              {GradientNorm, "D", "g"}})
            .append(std::vector<float>{1, INFINITY, 3, NAN, 0, 5, 6});
        const Scene scene = sceneOf({m_folder}, {.shown = {"objective/d"}});
        QCOMPARE(curveLabels(scene.plots[0]), QStringList({"real", "fake"}));
        QCOMPARE(curveLabels(scene.plots[1]), QStringList{"d"});
        QVERIFY(curveNamed(scene.plots[0], "fake").samples.empty());
        const Plot& gradients = gradientsOf(scene);
        QCOMPARE(curveLabels(gradients), QStringList({"G", "D by d", "D by g"}));
        QVERIFY(gradients.curves[1].stroke.color != gradients.curves[2].stroke.color);
        QCOMPARE(gradients.extent.low, 5);
    }

    void aGradientThatDiesDoesNotStretchTheLogAxis() {
        create_directories(m_folder);
        MetricsWriter writer(metricsFile(m_folder), {{Column::Kind::GradientNorm, "A"}});
        for (int step = 0; step < 500; ++step) {
            writer.append(std::vector{step < 100 ? 0.5F : 0.0F});
        }
        writer.flush();
        const Extent extent = gradientsOf(sceneOf({m_folder})).extent;
        QVERIFY(extent.log);
        QCOMPARE(extent.low, 0.5);
    }

    void choosesALogAxisForLossesThatSpanDecades() {
        RecordedRun(m_folder / "short", {.accuracy = true}).trainTo(200);
        RecordedRun(m_folder / "long", {}).trainTo(50000);
        RecordedRun(m_folder / "negative", {.offset = -1}).trainTo(50000);
        const Scene brief = sceneOf({m_folder / "short"});
        QVERIFY(!brief.plots[0].extent.log);
        QCOMPARE(curveLabels(brief.plots[1]), QStringList({"accuracy, validation", "accuracy"}));
        QVERIFY(sceneOf({m_folder / "long"}).plots[0].extent.log);
        QVERIFY(!sceneOf({m_folder / "negative"}).plots[0].extent.log);
    }

    void drawsARealRunWithItsPenaltyAsWeighted() {
        constexpr std::string_view kExperiment = R"(format = 1
            data.train = { x = { values = [[1, 2]] }, y = { values = [[3]] } }
            model.layers = [{ name = "A.in", type = "dense", units = 2, input = "x" },
                            { name = "B", type = "dense", units = 1 }]
            loss = [{ name = "error", type = "mse", prediction = "B", target = "y" },
                    { name = "size", type = "l2", over = ["*"], weight = 1e-5 }]
            schedule = [{ at = 20, freeze = ["A"] }])";
        const auto session = Session::create(makeTrainer, parseExperiment(kExperiment, "real.toml"),
                                             m_folder, {.cpu = {.threads = 1}});
        while (session->stepsDone() < 50) {
            session->step();
        }
        session->flush();
        const Scene scene = sceneOf({m_folder}, {.nodes = {.added = {"A.in"}}});
        QCOMPARE(curveLabels(scene.plots[0]), QStringList{"error"});
        QCOMPARE(scene.plots[1].title, "Penalties, as weighted");
        QCOMPARE(curveNamed(scene.plots[1], "size × 1e-5").samples[6].mean,
                 static_cast<float>(1e-5 * storedColumn(m_folder, 1)[7]));
        QCOMPARE(curveNamed(gradientsOf(scene), "A.in").samples.back().step, 20);
        QCOMPARE(curveNamed(gradientsOf(scene), "B").samples.back().step, 50);
        QCOMPARE(scene.lanes[0].frozen.at(0).from, 20);
        QCOMPARE(scene.markers.at(0).labels[0], "Froze A");
    }

    void aRunBegunFromACheckpointKeepsTheWeightOfItsPenalty() {
        constexpr std::string_view kExperiment = R"(format = 1
            data.train = { x = { values = [[1, 2]] }, y = { values = [[3]] } }
            model.layers = [{ name = "A", type = "dense", units = 1, input = "x" }]
            loss = [{ name = "error", type = "mse", prediction = "A", target = "y" },
                    { name = "size", type = "l2", over = ["*"], weight = 1e-6 }]
            schedule = [{ at = 2, loss_weight = { size = 1 } }, { at = 2, disable = ["error"] }])";
        const auto first = Session::create(makeTrainer, parseExperiment(kExperiment, "first.toml"),
                                           m_scratch / "first", {.cpu = {.threads = 1}});
        while (first->stepsDone() < 5) {
            first->step();
        }
        const auto later = Session::fromCheckpoint(makeTrainer, first->saveCheckpoint(), m_folder);
        later->step();
        later->flush();
        const Scene scene = sceneOf({m_folder});
        const Plot& penalties = scene.plots.end()[-3];
        QCOMPARE(curveNamed(penalties, "size × 1").samples[0].mean, storedColumn(m_folder, 1)[1]);
        QVERIFY(!curveNamed(scene.plots[0], "error, off").samples.empty());
    }

    void marksWhatAnOverlaidRunSharesOnlyOnce() {
        RecordedRun one(m_folder / "one", {});
        RecordedRun two(m_folder / "two", {.name = "Other"});
        for (RecordedRun* run : {&one, &two}) {
            run->trainTo(100);
            run->freeze(0);
        }
        two.trainTo(300);
        two.freeze(1);
        const Scene scene = sceneOf({one.folder(), two.folder()});
        QCOMPARE(scene.all.to, 300);
        QCOMPARE(scene.own.to, 100);
        QCOMPARE(scene.markers.size(), 2);
        QCOMPARE(scene.markers[1].labels[0], "Froze B (2)");
        QCOMPARE(scene.plots[0].legend.back().label, "(2) Other");
        QCOMPARE(scene.lanes[1].label, "A (2)");
        QCOMPARE(curveNamed(scene.plots[0], "error (2)").stroke.color, lightTheme().overlay(1));
        QCOMPARE(curveNamed(gradientsOf(scene), "A (2)").stroke.color, lightTheme().overlay(1));
    }

    void namesDamageAndShowsTheRest() {
        RecordedRun run(m_folder, {});
        for (const int step : {100, 200, 300}) {
            run.trainTo(step);
        }
        std::string bytes = readFile(metricsFile(m_folder), 1 << 20);
        bytes[bytes.size() / 2] ^= 1;
        writeFile(metricsFile(m_folder), bytes);
        const Scene scene = sceneOf({m_folder});
        VERIFY_CONTAINS(scene.problems.at(0).c_str(), "steps 101 to 200 are damaged");
        QCOMPARE(curveNamed(scene.plots[0], "error").samples.size(), 201);
    }

    void nothingInALayoutCollides() {
        RecordedRun::Recipe recipe{.submodels = {}};
        for (int index = 0; index < 200; ++index) {
            recipe.submodels.push_back(
                fmt::format("слой_{}{}", std::string(index % 9 * 8, 'w'), index));
        }
        RecordedRun run(m_folder, recipe);
        for (std::int64_t index = 1; index <= 30; ++index) {
            run.trainTo(index * index);
            run.freeze(static_cast<std::size_t>(index));
        }
        for (const QSize size : {QSize(400, 330), QSize(780, 600), QSize(1900, 1000)}) {
            const Scene scene = sceneOf({m_folder}, {.pixels = size.width() - 150});
            const ChartLayout layout = layOutChart(scene, screenLook(), size);
            std::vector<QRect> rects{layout.stepTitle};
            std::ranges::transform(layout.key, std::back_inserter(rects), &PlacedText::rect);
            for (const PlotLayout& plot : layout.plots) {
                rects.push_back(plot.title);
                std::ranges::transform(plot.legend, std::back_inserter(rects), &PlacedText::rect);
                std::ranges::transform(plot.ends, std::back_inserter(rects), &PlacedText::rect);
                QVERIFY(plot.area.height() >= 20);
            }
            QCOMPARE(layout.markerLabels.size(), scene.markers.size());
            std::ranges::transform(layout.markerLabels, std::back_inserter(rects),
                                   &PlacedText::rect);
            for (const QRect& rect : rects) {
                QVERIFY(QRect({}, size).contains(rect));
                const auto overlaps = [&](const QRect& other) { return other.intersects(rect); };
                QCOMPARE(std::ranges::count_if(rects, overlaps), 1);
            }
        }
    }

private:
    test::Scratch m_scratch;
    std::filesystem::path m_folder;
};

} // namespace thaw

QTEST_MAIN(thaw::SceneTest)
#include "scene_test.moc"
