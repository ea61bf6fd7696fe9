#include "core/base/files.h"
#include "core/engine/train/make_trainer.h"
#include "core/experiment/examples.h"
#include "core/onnx/import.h"
#include "tests/support/errors.h"
#include "tests/support/tensor_files.h"
#include "tests/ui/window/live_window.h"
#include "ui/kit/text.h"
#include "ui/kit/theme.h"
#include "ui/window/recent_files.h"

#include <QFileDialog>
#include <QLabel>
#include <QLineEdit>
#include <QMimeData>
#include <QScreen>
#include <QScrollBar>

#include <future>

using namespace thaw;
using namespace thaw::test;

namespace {

void typeFileName(LiveWindow& live, const std::filesystem::path& file) {
    auto& name = live.find<QLineEdit>("fileNameEdit");
    name.setText(qtPath(file));
    QTest::keyClick(&name, Qt::Key_Return);
    live.activate();
}

bool exportsTo(LiveWindow& live, const QString& action, const std::filesystem::path& file) {
    const QSignalSpy saved(&live.controller, &Controller::notice);
    live.trigger(action);
    typeFileName(live, file);
    return waitUntil(
        [&] { return !saved.isEmpty() && saved.back().front().toString().startsWith("Saved"); });
}

} // namespace

class WindowFilesTest : public QObject {
    Q_OBJECT

private slots:
    void initTestCase() {
        QCoreApplication::setAttribute(Qt::AA_DontUseNativeDialogs);
        applyTheme(Appearance::Dark);
    }

    void exportsWhatWasSteered() {
        LiveWindow live;
        QVERIFY(live.open() && live.trainTo(4));
        live.clickLayer("A", LayerModel::Frozen);
        QVERIFY(live.trainTo(10));
        const TensorMap weights = live.weights();

        QVERIFY(exportsTo(live, "Metrics", live.scratch / "metrics"));
        QCOMPARE(std::ranges::count(readFile(live.scratch / "metrics.csv", 1 << 20), '\n'), 11);
        QVERIFY(exportsTo(live, "Weights", live.scratch / "weights.safetensors"));
        QVERIFY(readSafetensors(live.scratch / "weights.safetensors").tensors == weights);
        QVERIFY(exportsTo(live, "ONNX model", live.scratch / "model.onnx"));
        QVERIFY(copyOf(streamsOf(convertOnnx(live.scratch / "model.onnx").weights)) == weights);
        QVERIFY(exportsTo(live, "Checkpoint", live.scratch / "saved.safetensors"));
        QVERIFY(exportsTo(live, "Experiment", live.scratch / "steered.toml"));

        for (const char* file : {"saved.safetensors", "steered.toml"}) {
            live.press(Qt::Key_O, Qt::ControlModifier);
            QVERIFY(live.changesRun([&] { typeFileName(live, live.scratch / file); }));
            QVERIFY(live.trainTo(10));
            QVERIFY(live.weights() == weights);
        }
        QCOMPARE(recentFiles().front(), live.scratch / "steered.toml");
    }

    void anExportHoldsItsStepAndLeavesNothingIfCancelled() {
        LiveRun live;
        QVERIFY(live.open() && live.trainTo(5));
        const auto file = live.scratch / "exports/w.safetensors";
        create_directory(file.parent_path());
        const auto write = [&](bool checkpoint, double last) {
            exportRun(makeTrainer, {live.controller.folder()}, file, checkpoint,
                      {.progress =
                           Progress([&](std::string_view, double share) { return share < last; })});
        };
        QVERIFY_THROWS_EXCEPTION(Cancelled, write(false, 0.5));
        QVERIFY_THROWS_EXCEPTION(Cancelled, write(true, 0.5));
        QVERIFY(is_empty(file.parent_path()));
        write(false, 2);
        QVERIFY(readSafetensors(file).tensors == live.weights());
    }

    void aDroppedFileOpensOrSaysWhyNot() {
        LiveWindow live;
        const auto drop = [&](const std::filesystem::path& file) {
            QMimeData files;
            files.setUrls({QUrl::fromLocalFile(qtPath(file))});
            QDragEnterEvent enter({5, 5}, Qt::CopyAction, &files, Qt::LeftButton, {});
            QDropEvent release({5, 5}, Qt::CopyAction, &files, Qt::LeftButton, {});
            QCoreApplication::sendEvent(&live.window, &enter);
            QCoreApplication::sendEvent(&live.window, &release);
        };
        QVERIFY(live.changesRun([&] { drop(live.scratch.write("good.toml", kSteerable)); }));
        for (const std::string file : {"bad.toml", "bad.onnx", "bad.safetensors"}) {
            QVERIFY(!live.changesRun([&] { drop(live.scratch.write(file, "format = ")); }));
            VERIFY_CONTAINS(live.find<Banner>().message(), qt(file));
            live.click("Dismiss");
        }
        QVERIFY(live.trainTo(3));
    }

    void aRunOpensWithoutItsDataUntilThatIsFound() {
        LiveWindow live;
        const std::string text =
            steerableWith(R"(generate = "normal", count = 50, shape = [2], seed = 1)",
                          R"(file = "y.csv", columns = ["a", "b"], independent = true)");
        const auto table = live.scratch.write("y.csv", "a,b\n1,2\n3,4\n5,6\n");
        QVERIFY2(live.open(text) && live.trainTo(5), qPrintable(live.failure));
        const auto folder = live.controller.folder();
        QVERIFY(live.open());
        std::filesystem::rename(table, live.scratch / "moved.csv");

        QVERIFY(live.changesRun([&] { live.window.open(folder); }));
        VERIFY_CONTAINS(live.find<Banner>().message(), "y.csv");
        QVERIFY(!live.find<QAbstractButton>("Train").isEnabled());
        live.click("Find the data");
        live.find<QLineEdit>("train.y").setText(qtPath(live.scratch / "moved.csv"));
        QVERIFY2(live.changesRun([&] { live.accept(); }), qPrintable(live.failure));
        QVERIFY(live.trainTo(8));
    }

    void theStartPageLeadsToExamplesAndRuns() {
        LiveWindow live;
        QVERIFY(live.open() && live.trainTo(2));
        const auto folder = live.controller.folder();
        live.click("Start page");
        QVERIFY(live.changesRun([&] { live.click("spirals"); }));
        QCOMPARE(live.find<QLabel>("notice").text(), qt(findExample("spirals").description));
        QCOMPARE(live.controller.pace(), findExample("spirals").pace);
        QCOMPARE(QApplication::focusWidget(), &live.find<LayerView>());

        live.click("Start page");
        QVERIFY(waitUntil([&] { return !live.controller.tasks().newest(); }));
        QVERIFY(live.changesRun([&] { live.click(qtPath(folder)); }));
        QCOMPARE(live.controller.folder(), folder);
        QCOMPARE(live.controller.pace(), 0);
    }

    void panelsRememberTheirPlaces() {
        LiveWindow live;
        auto* journal = live.window.findChild<QDockWidget*>("Journal");
        auto* bench = qobject_cast<QMainWindow*>(journal->parentWidget());
        bench->addDockWidget(Qt::RightDockWidgetArea, journal);
        QVERIFY(live.window.close());

        MainWindow next(live.controller);
        next.show();
        journal = next.findChild<QDockWidget*>("Journal");
        bench = qobject_cast<QMainWindow*>(journal->parentWidget());
        QCOMPARE(bench->dockWidgetArea(journal), Qt::RightDockWidgetArea);
        next.findChild<QAction*>("Reset panels")->trigger();
        QCOMPARE(bench->dockWidgetArea(journal), Qt::LeftDockWidgetArea);
    }

    void theTreeTakesTheHeightOfItsRowsUntilItIsDragged() {
        LiveWindow live;
        const auto heightWith = [&](const char* example) {
            live.openExample(example);
            QCoreApplication::processEvents();
            return live.find<LayerView>().height();
        };
        const int small = heightWith("two-branches");
        const int large = heightWith("separator");
        QVERIFY(small < large);
        QCOMPARE(live.find<LayerView>().verticalScrollBar()->maximum(), 0);

        auto& dock = live.find<QDockWidget>("Model");
        const QPoint gap = dock.geometry().bottomLeft() + QPoint(50, 4);
        QTest::mousePress(dock.parentWidget(), Qt::LeftButton, {}, gap);
        QTest::mouseMove(dock.parentWidget(), gap - QPoint(0, 50));
        QVERIFY(waitUntil([&] { return live.find<LayerView>().height() == large - 50; }));
        QTest::mouseRelease(dock.parentWidget(), Qt::LeftButton, {}, gap - QPoint(0, 50));
        for (int banner = 0; banner < 3; ++banner) {
            emit live.controller.warned("Mind this");
            live.click("Dismiss");
        }
        QCOMPARE(heightWith("two-branches"), large - 50);
        live.trigger("Reset panels");
        QCOMPARE(heightWith("two-branches"), small);
    }

    void theFirstWindowLeavesRoomForItsFrame() {
        const ScratchSettings settings;
        LiveRun live;
        const MainWindow window(live.controller);
        QVERIFY(window.height() + 40 <= window.screen()->availableSize().height());
        QVERIFY(window.width() < window.screen()->availableSize().width());
    }

    void quittingWaitsForAnExport() {
        LiveWindow live;
        QVERIFY(live.open());
        std::promise<void> go;
        bool done = false;
        const auto work = [gate = go.get_future().share()](const Progress& progress) {
            gate.wait();
            progress.report({}, 1);
            return 0;
        };
        live.controller.tasks().run("Writing", "Not written", work, [&](int) { done = true; });
        live.press(Qt::Key_Q, Qt::ControlModifier);
        live.settle();
        const bool waited = live.window.isVisible() && live.controller.hasRun();
        go.set_value();
        QVERIFY(waitUntil([&] { return !live.window.isVisible(); }));
        QVERIFY(waited && done);
    }

    void tabVisitsOnlyWhatCanBeSeen() {
        LiveWindow live;
        QVERIFY(live.open());
        const QWidget* tree = &live.find<LayerView>();
        for (const Qt::Key key : {Qt::Key_Tab, Qt::Key_Backtab}) {
            QStringList visited;
            do {
                live.press(key);
                const QWidget* focused = QApplication::focusWidget();
                QVERIFY2(live.canBeSeen(*focused), focused->metaObject()->className());
                visited << focused->objectName();
            } while (QApplication::focusWidget() != tree && visited.size() < 100);
            QVERIFY2(visited.size() < 100, qPrintable(visited.join(' ')));
            for (const char* name : {"Train", "pace", "rate", "filter", "losses", "Export"}) {
                QVERIFY2(visited.contains(name), name);
            }
        }
    }

    void fitsASmallScreenAndSharesNoShortcut() {
        LiveWindow live;
        QVERIFY(live.openExample("separator"));
        QCoreApplication::processEvents();
        const QSize least = live.window.minimumSizeHint();
        QVERIFY2(least.width() <= 1200 && least.height() <= 650,
                 qPrintable(QDebug::toString(least)));
        QSet<QKeySequence> taken;
        for (const QAction* action : live.window.findChildren<QAction*>()) {
            for (const QKeySequence& keys : action->shortcuts()) {
                if (action->shortcutContext() == Qt::WindowShortcut) {
                    QVERIFY2(!taken.contains(keys), qPrintable(action->text()));
                    taken << keys;
                }
            }
        }
    }
};

QTEST_MAIN(WindowFilesTest)
#include "window_files_test.moc"
