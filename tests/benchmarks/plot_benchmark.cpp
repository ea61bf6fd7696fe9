// What the plots and the window cost. Usage: plot_benchmark [--frames | EXPERIMENT.toml...]
// It draws long runs and then, but with --frames, trains these experiments or two of the built-in
// examples. It needs a display or xvfb-run.

#include "core/base/random.h"
#include "core/engine/train/make_trainer.h"
#include "core/experiment/examples.h"
#include "core/record/metrics_writer.h"
#include "core/record/run_folder.h"
#include "ui/kit/text.h"
#include "ui/kit/theme.h"
#include "ui/models/layer_model.h"
#include "ui/panels/model_panel.h"
#include "ui/plots/plots_widget.h"
#include "ui/plots/thread_time.h"
#include "ui/window/main_window.h"

#include <QAction>
#include <QApplication>
#include <QSettings>
#include <QSignalSpy>
#include <QTemporaryDir>
#include <QTest>
#include <QTimer>
#include <QTreeView>

#include <malloc.h>
#include <unistd.h>

#include <fstream>

namespace thaw {

namespace {

using namespace std::chrono_literals;
using BenchmarkClock = std::chrono::steady_clock;

constexpr std::int64_t kLongRun = 1'000'000;
constexpr std::int64_t kDeepRun = 100'000;
constexpr int kDeepBlocks = 100;
constexpr auto kTrial = 2s;
constexpr int kTrials = 7;

double millisecondsSince(BenchmarkClock::time_point start) {
    return std::chrono::duration<double, std::milli>(BenchmarkClock::now() - start).count();
}

/// Of all threads. Unlike the clock, it does not count what other programs take.
double processorMilliseconds() {
    return 1000 * static_cast<double>(std::clock()) / CLOCKS_PER_SEC;
}

double medianOf(std::vector<double> values) {
    std::ranges::sort(values);
    return values[values.size() / 2];
}

double residentMebibytes() {
    double pages = 0;
    std::ifstream("/proc/self/statm") >> pages >> pages;
    return pages * static_cast<double>(sysconf(_SC_PAGESIZE)) / (1 << 20);
}

/// Unlike QTest::qWait, it never sleeps while an event waits.
void runEventsFor(std::chrono::milliseconds time) {
    QEventLoop loop;
    QTimer::singleShot(time, Qt::PreciseTimer, &loop, &QEventLoop::quit);
    loop.exec();
}

template <typename Sender, typename Signal>
void waitFor(const Sender* sender, Signal signal) {
    if (!QSignalSpy(sender, signal).wait(120'000)) {
        fail({}, "the window did not answer within two minutes");
    }
}

/// Fifty noisy series, of which ten are drawn.
void writeLongRun(const std::filesystem::path& run) {
    std::vector<Column> columns;
    for (int index = 0; index < 50; ++index) {
        using enum Column::Kind;
        columns.push_back({index < 5 ? Loss : (index < 10 ? GradientNorm : LayerGradientNorm),
                           fmt::format("series{}", index)});
    }
    create_directories(run);
    MetricsWriter writer(metricsFile(run), columns);
    const Random random(0);
    std::vector<float> row(columns.size());
    for (std::uint64_t step = 0; step < kLongRun; ++step) {
        const float level = 1 / std::sqrt(1 + static_cast<float>(step) / 1000);
        for (std::size_t index = 0; index < row.size(); ++index) {
            row[index] = level * static_cast<float>(1 + index % 5) *
                         (0.5F + random.uniform(step * 50 + index));
        }
        writer.append(row);
    }
}

/// A hundred blocks of six layers, which are frozen from the bottom, ten at a time.
void writeDeepRun(const std::filesystem::path& run) {
    using enum Column::Kind;
    std::vector<Column> columns{{Loss, "loss"}};
    for (int block = 0; block < kDeepBlocks; ++block) {
        const std::string name = fmt::format("net.layers.{}", block);
        columns.insert(columns.end(),
                       {{Trained, name}, {Frozen, name}, {WeightNorm, name}, {ProbeNorm, name}});
        for (const char* layer : {"q", "k", "v", "o", "up", "down"}) {
            columns.push_back({LayerGradientNorm, name + '.' + layer});
        }
    }
    create_directories(run);
    MetricsWriter writer(metricsFile(run), columns);
    const Random random(0);
    std::uint64_t draws = 0;
    for (std::int64_t step = 0; step < kDeepRun; ++step) {
        std::vector<float> row{1 + random.uniform(draws++)};
        for (std::int64_t block = 0; block < kDeepBlocks; ++block) {
            const bool held = block / 10 < step / (kDeepRun / 5);
            row.insert(row.end(),
                       {held ? 0.0F : 1.0F, held ? 1.0F : 0.0F, !held && step % 17 == 0 ? 5 : NAN,
                        held && step % 100 == 0 ? 9 : NAN});
            row.resize(row.size() + 6,
                       held ? NAN
                            : static_cast<float>(block + 1) * (0.5F + random.uniform(draws++)));
        }
        writer.append(row);
    }
}

/// From asking for a frame, through reading and thinning its values, to its pixels.
void measureFrames(PlotsWidget& plots, std::string_view view) {
    std::vector<double> whole;
    std::vector<double> own;
    for (int frame = 0; frame < 41; ++frame) {
        const auto start = BenchmarkClock::now();
        const double used = processorMilliseconds();
        plots.setOverlays({});
        waitFor(&plots, &PlotsWidget::drawn);
        QApplication::processEvents();
        whole.push_back(millisecondsSince(start));
        own.push_back(processorMilliseconds() - used);
    }
    fmt::print("  frame of {}: {:.1f} ms ({:.1f} ms of processor time; {:.0f} ms for the first)\n",
               view, medianOf(whole), medianOf(own), own.front());
}

void measureLongRun(const std::filesystem::path& run, std::int64_t length, std::string_view title) {
    PlotsWidget plots;
    plots.resize(900, 740);
    plots.show();
    runEventsFor(300ms);
    malloc_trim(0);
    const double before = residentMebibytes();
    const auto start = BenchmarkClock::now();
    const double used = processorMilliseconds();
    plots.showRun(run);
    while (plots.lastStep() < length) {
        waitFor(&plots, &PlotsWidget::drawn);
    }
    fmt::print("{}, at {}%\n  open: {:.0f} ms ({:.0f} ms of "
               "processor time) and {:.0f} MiB\n",
               title, qRound(100 * plots.devicePixelRatioF()), millisecondsSince(start),
               processorMilliseconds() - used, residentMebibytes() - before);
    measureFrames(plots, "every step");
    for (std::int64_t steps = length / 2; steps > 400; steps /= 2) {
        QTest::keyClick(plots.focusProxy(), Qt::Key_Plus);
        measureFrames(plots, fmt::format("{} steps", steps));
    }
}

double speedWithoutWindow(const Experiment& experiment, const std::filesystem::path& run) {
    const auto session = Session::create(makeTrainer, experiment, run);
    const auto stepFor = [&](std::chrono::milliseconds time) {
        const auto start = BenchmarkClock::now();
        const std::int64_t before = session->stepsDone();
        while (BenchmarkClock::now() - start < time) {
            for (int step = 0; step < 20; ++step) {
                session->step();
            }
        }
        return 1000 * static_cast<double>(session->stepsDone() - before) / millisecondsSince(start);
    };
    stepFor(1s);
    return stepFor(kTrial);
}

/// Leaves the window training. Adds to `busy` the share of the time that its own thread worked.
double speedWithWindow(Controller& controller, const Experiment& experiment,
                       std::vector<double>& busy) {
    controller.opener().openExperiment(experiment);
    waitFor(&controller, &Controller::runChanged);
    controller.setPace(0);
    controller.setTraining(true);
    runEventsFor(1s);
    waitFor(&controller, &Controller::statusChanged);
    const auto start = BenchmarkClock::now();
    const std::int64_t before = controller.state().stepsDone;
    const auto used = threadTime();
    runEventsFor(kTrial);
    waitFor(&controller, &Controller::statusChanged);
    busy.push_back(std::chrono::duration<double, std::milli>(threadTime() - used).count() /
                   millisecondsSince(start));
    return 1000 * static_cast<double>(controller.state().stepsDone - before) /
           millisecondsSince(start);
}

/// Each click is timed from the moment when it was due, so waiting behind a frame counts.
void measureClicks(const Controller& controller, QTreeView& tree, std::string_view view) {
    QModelIndex box = tree.model()->index(0, LayerModel::Frozen);
    while (box.isValid() && !box.data(Qt::CheckStateRole).isValid()) {
        box = box.siblingAtRow(box.row() + 1);
    }
    tree.scrollTo(box);
    std::vector<double> shown;
    std::vector<double> obeyed;
    for (int click = 0; click < 40; ++click) {
        const std::chrono::milliseconds pause(100 + 7 * click % 60);
        const auto due = BenchmarkClock::now() + pause;
        runEventsFor(pause);
        const QVariant before = box.data(Qt::CheckStateRole);
        const std::int64_t records = controller.state().recordCount;
        QTest::mouseClick(tree.viewport(), Qt::LeftButton, {}, tree.visualRect(box).center());
        QApplication::processEvents();
        if (box.data(Qt::CheckStateRole) == before) {
            fail({}, "click {} did not change the box", click + 1);
        }
        shown.push_back(millisecondsSince(due));
        while (controller.state().recordCount == records) {
            waitFor(&controller, &Controller::statusChanged);
        }
        obeyed.push_back(millisecondsSince(due));
    }
    fmt::print("  {}a click shows in {:.1f} ms (at worst {:.1f}), is obeyed in {:.1f} ms (at worst "
               "{:.1f})\n",
               view, medianOf(shown), std::ranges::max(shown), medianOf(obeyed),
               std::ranges::max(obeyed));
}

void measureWindow(Experiment experiment, const std::filesystem::path& runs) {
    if (Value* training = experiment.document.find("training")) {
        training->erase("steps");
    }
    experiment.training.steps.reset();
    fmt::print("{}, training flat out\n", experiment.name);
    std::vector<double> without;
    std::vector<double> with;
    std::vector<double> busy;
    for (int trial = 1; trial <= kTrials; ++trial) {
        without.push_back(speedWithoutWindow(experiment, runs / "headless"));
        {
            Controller controller(runs);
            MainWindow window(controller);
            window.resize(1440, 860);
            window.show();
            with.push_back(speedWithWindow(controller, experiment, busy));
            if (trial == kTrials) {
                QTreeView& tree = *window.findChild<ModelPanel*>()->findChild<QTreeView*>();
                measureClicks(controller, tree, "");
                window.findChild<QAction*>("Preview panel")->trigger();
                measureClicks(controller, tree, "with the preview in sight, ");
            }
        }
        remove_all(runs);
    }
    fmt::print(
        "  {:.0f} steps a second without a window and {:.0f} with one, which costs {:.1f}%\n",
        medianOf(without), medianOf(with), 100 * (1 - medianOf(with) / medianOf(without)));
    fmt::print("  the window's thread takes {:.1f}% of one core\n", 100 * medianOf(busy));
}

} // namespace

} // namespace thaw

int main(int argc, char** argv) {
    using namespace thaw;
    const QApplication application(argc, argv);
    const QTemporaryDir scratch;
    QSettings::setPath(QSettings::NativeFormat, QSettings::UserScope, scratch.path());
    applyTheme(Appearance::Light);
    try {
        const std::filesystem::path folder = toPath(scratch.path());
        writeDeepRun(folder / "deep");
        measureLongRun(folder / "deep", kDeepRun, "100,000 steps of 100 blocks");
        writeLongRun(folder / "long");
        measureLongRun(folder / "long", kLongRun,
                       "A million steps of 50 series, ten of them drawn");
        const QStringList files = QApplication::arguments().mid(1);
        if (files.contains("--frames")) {
            return 0;
        }
        for (const QString& file : files) {
            measureWindow(loadExperiment(toPath(file)), folder / "runs");
        }
        for (const char* example : {"two-branches", "separator"}) {
            if (files.isEmpty()) {
                measureWindow(loadExample(findExample(example)), folder / "runs");
            }
        }
    } catch (const std::exception& error) {
        fmt::print(stderr, "{}\n", error.what());
        return 1;
    }
    return 0;
}
