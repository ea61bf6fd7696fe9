#include "core/data/data.h"
#include "core/engine/train/trainer.h"
#include "core/formats/sound.h"
#include "tests/support/errors.h"
#include "tests/ui/panels/bench.h"
#include "ui/kit/theme.h"
#include "ui/panels/histograms/histogram_panel.h"
#include "ui/panels/histograms/histogram_view.h"
#include "ui/panels/preview/confusion_view.h"
#include "ui/panels/preview/make_preview.h"
#include "ui/panels/preview/picture_view.h"
#include "ui/panels/preview/point_view.h"
#include "ui/panels/preview/preview_panel.h"
#include "ui/panels/preview/sound_files.h"
#include "ui/panels/preview/sound_view.h"

#include <QComboBox>

#include <numeric>

using namespace thaw;

namespace {

struct PreviewBench : test::Bench {
    PreviewPanel panel{controller};
    QSignalSpy refreshed{&panel, &PreviewPanel::refreshed};

    PreviewBench() { panel.resize(480, 260); }

    /// Turns to the preview with that title, and returns its view once it is filled and painted.
    template <typename View>
    View* see(const QString& title) {
        auto* kinds = panel.findChild<QComboBox*>();
        panel.hide();
        kinds->setCurrentText(title);
        panel.show();
        auto* view = panel.findChild<View*>();
        return kinds->currentText() == title && refreshed.wait(test::kPatience) &&
                       view->isVisible() && !panel.grab().isNull()
                   ? view
                   : nullptr;
    }
};

constexpr std::string_view kBlobs = R"(format = 1
[data.train]
point = { generate = "blobs", classes = 6, noise = 0.12, count = 1200 }
blob = { labels_of = "point" }
[model]
layers = [
  { name = "A.hidden", type = "dense", units = 32, activation = "tanh", input = "point" },
  { name = "A.scores", type = "dense", units = 16 },
  { name = "A.choice", type = "argmax" },
  { name = "B.out", type = "dense", units = 6 },
]
[[loss]]
name = "error"
type = "cross_entropy"
prediction = "B"
target = "blob"
[optimizer]
learning_rate = 0.005
[training]
batch_size = 128
validation_split = 0.2
)";

constexpr std::string_view kSquares = R"(format = 1
[data.train]
image = { generate = "uniform", shape = [3, 8, 8], count = 200 }
label = { generate = "classes", classes = 4, count = 200 }
[model]
layers = [
  { name = "copy", type = "conv2d", channels = 3, kernel = 1, input = "image" },
  { name = "flat", type = "flatten" },
  { name = "out", type = "dense", units = 4 },
]
[[loss]]
name = "error"
type = "cross_entropy"
prediction = "out"
target = "label"
[[loss]]
name = "likeness"
type = "mse"
prediction = "copy"
target = "image"
)";

/// A trainer that nothing else uses, with the previews that suit it.
struct SlicedBench {
    Experiment experiment = parseExperiment(kBlobs, "blobs.toml");
    Trainer trainer{experiment, Data::load(experiment.data), {.threads = 1}};
    std::vector<PreviewChoice> choices =
        previewChoices(experiment, trainer.outline(), trainer.data()->info());
    RunFacts run{experiment, trainer.outline(), {}, trainer.data()};
    Asker ask = [this](const Request& request) {
        QElapsedTimer clock;
        clock.start();
        TensorMap values = trainer.evaluate(request.tensors, request.argument.asNames());
        return Reply{.step = trainer.stepsDone(),
                     .tensors = std::move(values),
                     .seconds = 1e-9 * static_cast<double>(clock.nsecsElapsed())};
    };
    int slices = 0;

    PreviewContents finish(PreviewJob job) {
        for (slices = 1;; ++slices) {
            if (auto contents = advancePreview(run, ask, job)) {
                return *contents;
            }
        }
    }
};

} // namespace

class PreviewPanelTest : public QObject {
    Q_OBJECT

private slots:
    void initTestCase() { applyTheme(Appearance::Light); }

    void soundIsShownAndSaved() {
        PreviewBench bench;
        QVERIFY(bench.openExample("separator"));
        auto* view = bench.see<SoundView>("Sound");
        QVERIFY(view);
        const SoundContents first = view->contents();
        QCOMPARE(first.tracks.size(), 5U);
        QCOMPARE(first.tracks[0].name, "mix");
        QCOMPARE(first.tracks[0].samples[900],
                 first.tracks[1].samples[900] + first.tracks[3].samples[900]);
        QVERIFY(first.tracks[2].siSdr);

        const auto files = saveTracks(first, bench.scratch / "clip");
        QCOMPARE(files.size(), 5U);
        const std::vector<float> saved = readSound(files[1], first.sampleRate);
        QCOMPARE(saved.size(), first.tracks[1].samples.size());
        QVERIFY(std::abs(saved[900] - first.tracks[1].samples[900]) < 1e-4);

        QVERIFY(test::press(bench.panel, "next"));
        EVENTUALLY(view->contents().tracks[1].samples != first.tracks[1].samples);
    }

    void aClassifierIsSeenToLearn() {
        PreviewBench bench;
        QVERIFY(bench.open(kBlobs));
        bench.controller.send(Command("gradient", Value::Table{{"A.choice", "straight_through"}}));
        QVERIFY(bench.trainTo(300));
        const auto* plane = bench.see<PointView>("Decision boundary");
        QVERIFY(plane);
        const PointContents& shown = plane->contents();
        int inOwnRegion = 0;
        for (int label = 0; label < 6; ++label) {
            for (const QPointF& point : shown.series.at(label).points) {
                const int side = shown.regions.side;
                const int column =
                    int((point.x() - shown.bounds.left()) / shown.bounds.width() * side);
                const int row =
                    int((shown.bounds.bottom() - point.y()) / shown.bounds.height() * side);
                inOwnRegion += shown.regions.classes.at(row * side + column) == label ? 1 : 0;
            }
        }
        QVERIFY(inOwnRegion > 64);

        const auto* matrix = bench.see<ConfusionView>("Confusion matrix");
        QVERIFY(matrix);
        const std::vector<int>& counts = matrix->contents().counts;
        int right = 0;
        for (std::size_t label = 0; label < 6; ++label) {
            right += counts.at(label * 7);
        }
        QVERIFY(2 * right > std::accumulate(counts.begin(), counts.end(), 0));
    }

    void aPreviewInSlicesEqualsOneMadeAtOnce() {
        using namespace std::chrono_literals;
        SlicedBench bench;
        const PreviewChoice& boundary = bench.choices.at(0);
        const auto whole = bench.finish({.choice = boundary, .patience = 1000h, .slice = 1000h});
        QCOMPARE(bench.slices, 1);
        const auto sliced = bench.finish({.choice = boundary, .patience = 1000h, .slice = 0h});
        const auto& regions = std::get<PointContents>(sliced.body).regions;
        // A batch a slice: two of the 240 examples, and then those of the grid.
        QCOMPARE(bench.slices, 2 + regions.side * regions.side / 128);
        QCOMPARE(sliced.summary, whole.summary);
        QVERIFY(regions.confidence == std::get<PointContents>(whole.body).regions.confidence);

        const auto hurried = bench.finish({.choice = boundary});
        VERIFY_CONTAINS(hurried.summary, "on 128 validation examples");
        QVERIFY(std::get<PointContents>(hurried.body).regions.side < regions.side);
    }

    void aFigureIsOfOneStepsWeights() {
        using namespace std::chrono_literals;
        SlicedBench bench;
        PreviewJob confusion{.choice = bench.choices.at(1), .patience = 1000h, .slice = 0h};
        QVERIFY(!advancePreview(bench.run, bench.ask, confusion));
        bench.trainer.step();
        const QString summary = bench.finish(confusion).summary;
        VERIFY_CONTAINS(summary, "Step 0");
        VERIFY_CONTAINS(summary, "on 128 validation examples");
    }

    void imagesComeWithTheirPredictions() {
        PreviewBench bench;
        QVERIFY(bench.open(kSquares));
        const auto* view = bench.see<PictureView>("Images");
        QVERIFY(view);
        const auto picture = view->contents().galleries.at(0).pictures.at(0);
        QCOMPARE(picture.image.size(), QSize(8, 8));
        VERIFY_CONTAINS(picture.tip, "Predicted: " + picture.caption);
        QVERIFY(bench.see<PictureView>("Predicted images"));
        QCOMPARE(view->contents().galleries.size(), 2U);
        const auto* scatter = bench.see<PointView>("Predicted against true");
        QVERIFY(scatter && scatter->contents().diagonal);
    }

    void aGeneratorIsShownAgainstTheData() {
        PreviewBench bench;
        QVERIFY(bench.openExample("gan"));
        const auto* view = bench.see<PointView>("Generated samples");
        QVERIFY(view);
        const auto& series = view->contents().series;
        QCOMPARE(series.at(0).points.size(), series.at(1).points.size());
        QVERIFY(series[1].points.at(0) != series[1].points.at(1));
    }

    void watchingChangesNothingAndHiddenCostsNothing() {
        std::vector<TensorMap> results;
        for (const bool watched : {false, true}) {
            PreviewBench bench;
            HistogramPanel histograms(bench.controller);
            QSignalSpy measured(&histograms, &HistogramPanel::refreshed);
            bench.panel.setVisible(watched);
            histograms.setVisible(watched);
            QVERIFY(bench.openExample("gan"));
            QVERIFY(bench.trainTo(10));
            EVENTUALLY_EQUAL(!bench.refreshed.isEmpty() && !measured.isEmpty(), watched);
            QVERIFY(bench.trainTo(20));
            results.push_back(bench.weights());
            QCOMPARE(bench.refreshed.count() + measured.count() > 0, watched);
        }
        QVERIFY(results[0] == results[1]);
    }

    void histogramsFollowTheSelection() {
        test::Bench bench;
        HistogramPanel panel(bench.controller);
        panel.show();
        QVERIFY(bench.open(kBlobs));
        const auto& rows = panel.findChild<HistogramView*>()->rows();
        EVENTUALLY_EQUAL(rows.size(), 2U);
        QCOMPARE(rows.at(0).weights.count, 64);
        QVERIFY(rows.at(0).gradients.bins.empty());

        panel.showLayer("B.out.bias");
        EVENTUALLY_EQUAL(rows.at(0).weights.count, 96);
        QCOMPARE(rows.at(0).gradients.count, 96);
        QVERIFY(!rows.at(0).held);
        bench.controller.send(Command("freeze", Names{"B"}));
        EVENTUALLY(rows.at(0).held);
        QCOMPARE(rows.at(0).gradients.count, 96);
        QVERIFY(!panel.grab().isNull());
    }

    void aHistogramTakesAnyNumbers() {
        const Tensor wild{{5}, {-3e38F, 0, 3e38F, NAN, INFINITY}};
        const Histogram spread = histogramOf({wild});
        QCOMPARE(spread.notFinite, 2);
        QCOMPARE(spread.bins.front() + spread.bins[Histogram::kBins / 2] + spread.bins.back(), 3);
        const Tensor ones{{2}, {1, 1}};
        QCOMPARE(histogramOf({ones}).bins[Histogram::kBins / 2], 2);
    }
};

QTEST_MAIN(PreviewPanelTest)
#include "preview_panel_test.moc"
