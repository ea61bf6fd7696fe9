// Heat maps, what scripts record, markers' keys, means of seeds, and what a figure may choose.

#include "core/base/files.h"
#include "tests/support/errors.h"
#include "tests/support/recorded_run.h"
#include "tests/support/scratch.h"
#include "tests/ui/eventually.h"
#include "tests/ui/plots/scene_of.h"
#include "ui/kit/text.h"
#include "ui/plots/chart.h"
#include "ui/plots/lane_painting.h"
#include "ui/plots/plots_widget.h"

#include <QTest>

namespace thaw {

namespace {

using test::RecordedRun;
using test::sceneOf;

QStringList titlesOf(const Scene& scene) {
    QStringList titles;
    for (const Plot& plot : scene.plots) {
        titles << plot.title;
    }
    return titles;
}

/// Twelve blocks in a wrapper, as a script records them. Block N has a norm of N + 1 over weights
/// of 4. Without any command, the script holds block 2 from step 101 to 200.
void writeScriptsRun(const std::filesystem::path& run) {
    using enum Column::Kind;
    create_directories(run);
    std::vector<Column> columns{{Loss, "loss"},           {Validation, "f1"},
                                {Validation, "accuracy"}, {Validation, "perplexity"},
                                {Metric, "tokens"},       {LearningRate, "total"}};
    for (int block = 0; block < 12; ++block) {
        const std::string name = fmt::format("net.layers.{}", block);
        columns.insert(columns.end(),
                       {{LayerGradientNorm, name + ".fc"}, {Frozen, name}, {WeightNorm, name}});
    }
    MetricsWriter writer(metricsFile(run), columns);
    for (int step = 1; step <= 300; ++step) {
        const float rare = step % 50 == 0 ? 1 : NAN;
        const auto time = static_cast<float>(step);
        std::vector<float> row{3 - time / 200, 0.7F * rare, 0.8F * rare, 20 * rare, 4096, time};
        for (int block = 0; block < 12; ++block) {
            const bool held = block == 2 && step > 100 && step <= 200;
            row.insert(row.end(), {held ? NAN : static_cast<float>(block + 1), held ? 1.0F : 0.0F,
                                   step % 17 == 0 ? 4 : NAN});
        }
        writer.append(row);
    }
}

} // namespace

class FigureTest : public QObject {
    Q_OBJECT

private slots:
    void initTestCase() {
        applyTheme(Appearance::Light);
        writeScriptsRun(m_script);
    }

    void manyBlocksAreAHeatMapWithTheScriptsOwnFlags() {
        const Scene scene = sceneOf({m_script});
        QVERIFY(scene.hasHeat());
        QCOMPARE(scene.lanes.size(), 12);
        const Lane& row = scene.lanes[2];
        QCOMPARE(row.label, "layers.2");
        QCOMPARE(row.frozen.size(), 1);
        QCOMPARE(std::pair(row.frozen[0].from, row.frozen[0].to), std::pair(100.0, 200.0));
        QCOMPARE(row.cells.size(), 300);
        for (std::size_t cell = 0; cell < 300; ++cell) {
            QCOMPARE(std::exp(row.cells[cell]), cell >= 100 && cell < 200 ? NAN : 3.0F);
        }
        QCOMPARE(std::exp(sceneOf({m_script}, {.relative = true}).lanes[2].cells[5]), 0.75F);
    }

    void aClickOnARowDrawsItsCurveAndMovesNoRow() {
        PlotsWidget plots;
        plots.resize(850, 620);
        plots.show();
        plots.showRun(m_script);
        EVENTUALLY_EQUAL(plots.lastStep(), 300);
        const auto frame = [&] { return plots.chart().frame(); };
        const auto at = [&](std::size_t row, double step) {
            return QPoint(qRound(frame().layout.xOf(step)),
                          qRound(frame().layout.laneRect(row).center().y()));
        };
        const QImage image = plots.focusProxy()->grab().toImage();
        for (const std::size_t row : {0, 2, 11}) {
            const double share =
                frame().layout.plots.back().axis.shareOf(static_cast<double>(row + 1));
            QVERIFY(std::abs(qGray(image.pixel(at(row, 50))) -
                             qGray(heatColor(share, theme()).rgb())) < 4);
        }
        QVERIFY(qGray(image.pixel(at(2, 150))) > 180);
        const QPoint point = at(7, 50);
        QCOMPARE(readingsAt(frame(), frame().scene.plots.size() - 1, {50, point}).at(0).value, "8");
        QTest::mouseClick(plots.focusProxy(), Qt::LeftButton, {}, point);
        EVENTUALLY(frame().scene.lanes[7].chosen);
        QCOMPARE(frame().scene.plots.end()[-2].curves.at(0).samples.back().value, 8);
        QVERIFY((at(7, 50) - point).manhattanLength() <= 3);
        QTest::mouseClick(plots.focusProxy(), Qt::LeftButton, {}, point);
        EVENTUALLY(!frame().scene.lanes[7].chosen);
    }

    void everyRecordedFigureCanBeDrawn() {
        const Scene scene = sceneOf({m_script});
        QCOMPARE(titlesOf(scene).mid(1, 2), QStringList({"f1, accuracy", "perplexity"}));
        PlotSettings all;
        for (const LegendEntry& choice : scene.choices) {
            all.shown << choice.key;
        }
        const Scene whole = sceneOf({m_script}, all);
        QCOMPARE(titlesOf(whole).mid(3, 2), QStringList({"tokens", "Learning rate"}));
        QCOMPARE(whole.plots[4].curves.at(0).samples.at(99).value, 100); // A rate is not smoothed.
    }

    void aFigureChoosesItsCurvesTitleAndLimits() {
        const auto file = m_scratch / "chosen.svg";
        FigureRequest request{.run = m_script,
                              .curves = {"loss/*", "grad_norm/layers.{3,4}"},
                              .title = "Mine & <yours>",
                              .firstStep = 100,
                              .low = 2,
                              .high = 2.25};
        exportFigure(request, file);
        const QString svg = qt(readFile(file, 1 << 24));
        for (const char* text :
             {">Mine &amp; &lt;yours&gt;<", ">layers.3<", ">layers.4<", ">2.2<"}) {
            VERIFY_CONTAINS(svg, text);
        }
        for (const char* text : {">layers.5<", "perplexity", ">50<", ">2.4<"}) {
            QVERIFY2(!svg.contains(text), text);
        }
        const auto problem = [&] { return test::errorOf([&] { exportFigure(request, file); }); };
        request.high = 1;
        VERIFY_CONTAINS(problem(), "the lower one first");
        request = {.run = m_script, .curves = {"validation/acuracy"}};
        VERIFY_CONTAINS(problem(), "did you mean \"validation/accuracy\"");
    }

    void aSmallFigureIsMostlyPlot() {
        RecordedRun run(m_scratch / "small", {.turn = 0});
        run.trainTo(400);
        run.freeze(1);
        run.trainTo(1000);
        const Scene scene = sceneOf({run.folder()}, {.plots = FigurePlots::Losses});
        const QSize size(321, 227); // 85 by 60 mm.
        QVERIFY(layOutChart(scene, paperLook(true), size).span.height() > 0.72 * size.height());
    }

    void markersAreAllNamedOrAllNumbered() {
        RecordedRun run(m_scratch / "marked", {.submodels = {"encoder", "bottleneck", "decoder"}});
        for (std::size_t submodel = 0; submodel < 3; ++submodel) {
            run.trainTo(400 + 90 * static_cast<std::int64_t>(submodel));
            run.freeze(submodel);
        }
        run.trainTo(1000);
        const auto textsOf = [](const std::vector<PlacedText>& placed) {
            QStringList texts;
            std::ranges::transform(placed, std::back_inserter(texts), &PlacedText::text);
            return texts.join('|');
        };
        const Scene scene = sceneOf({run.folder()});
        for (const ChartLook& look : {screenLook(), paperLook()}) {
            const ChartLayout narrow = layOutChart(scene, look, {700, 630});
            QCOMPARE(textsOf(narrow.markerLabels), "1|2|3");
            QCOMPARE(textsOf(narrow.key), "1  Froze encoder|2  Froze bottleneck|3  Froze decoder");
            const ChartLayout wide = layOutChart(scene, look, {1800, 630});
            QCOMPARE(textsOf(wide.markerLabels), "Froze decoder|Froze bottleneck|Froze encoder");
            QVERIFY(wide.key.empty());
        }
    }

    void anOverlaidRunHasAKeyForEveryLine() {
        std::vector<std::filesystem::path> folders{m_scratch / "fast", m_scratch / "slow"};
        for (const auto& folder : folders) {
            RecordedRun(folder, {.losses = {"one", "two"}, .turn = 0}).trainTo(300);
        }
        const Scene scene = sceneOf(folders);
        QCOMPARE(scene.plots[0].legend.back().label, "(2) slow");
        for (const Plot& plot : scene.plots) {
            for (const Curve& curve : plot.curves) {
                const auto entry = std::ranges::find(plot.legend, curve.keys[0], &LegendEntry::key);
                QVERIFY(curve.run == 0 ||
                        (entry != plot.legend.end() && entry->stroke.color == curve.stroke.color &&
                         entry->stroke.dashes == curve.stroke.dashes));
            }
        }
    }

    void runsThatDifferOnlyBySeedAreAMeanInABand() {
        std::vector<std::filesystem::path> folders;
        std::vector<double> values;
        for (std::uint64_t seed = 0; seed < 4; ++seed) {
            RecordedRun run(folders.emplace_back(m_scratch / std::to_string(seed)),
                            {.validateEvery = 1000, .seed = seed});
            if (seed == 3) {
                run.freeze(0);
            }
            run.trainTo(seed == 1 ? 200 : 300);
            values.push_back(sceneOf({run.folder()}).plots[0].curves[0].samples.at(150).value);
        }
        values.pop_back();
        const Scene scene = sceneOf(folders, {.meanOfSeeds = true});
        QCOMPARE(scene.plots[0].curves.size(), 2);
        const Curve& mean = scene.plots[0].curves[0];
        QVERIFY(mean.band && !scene.plots[0].curves[1].band);
        QCOMPARE(mean.samples.back().step, 200);
        QCOMPARE(mean.samples[150].value, (values[0] + values[1] + values[2]) / 3);
        QCOMPARE(mean.samples[150].low, std::ranges::min(values));
        QCOMPARE(mean.samples[150].high, std::ranges::max(values));
    }

private:
    test::Scratch m_scratch;
    std::filesystem::path m_script = m_scratch / "script";
};

} // namespace thaw

QTEST_MAIN(thaw::FigureTest)
#include "figure_test.moc"
