// The plots draw no value that the run did not have, whatever the commands and the zoom.

#include "core/base/files.h"
#include "core/base/random.h"
#include "core/engine/train/make_trainer.h"
#include "core/session/session.h"
#include "tests/support/recorded_run.h"
#include "tests/support/scratch.h"
#include "ui/plots/scene_builder.h"

#include <QTest>

namespace thaw {

namespace {

using namespace std::chrono_literals;

constexpr std::int64_t kSteps = 2500;

/// A's layers have unlike gradients, and "far" is a thousand times "near".
constexpr std::string_view kExperiment = R"(format = 1
data.train.x = { values = [[1, 2], [2, -1], [0, 1], [3, 1], [-2, 2]] }
data.train.y = { values = [[3], [-1], [2], [0], [1]] }
data.validation = { x = { values = [[1, 1]] }, y = { values = [[2]] } }
model.layers = [{ name = "A.in", type = "dense", units = 3, input = "x", activation = "tanh" },
                { name = "A.out", type = "dense", units = 3 },
                { name = "B.in", type = "dense", units = 1 },
                { name = "C", type = "dense", units = 1 }]
loss = [{ name = "near", type = "mse", prediction = "B", target = "y" },
        { name = "far", type = "mse", prediction = "C", target = 40 },
        { name = "size", type = "l2", over = ["*"], weight = 1e-3 }]
training = { batch_size = 2, validate_every = 70 }
)";

constexpr std::array kCommands{R"(freeze = ["A"])",
                               R"(freeze = ["A.in", "C"])",
                               R"(unfreeze = ["*"])",
                               R"(train_only = ["A.out.bias", "B"])",
                               R"(rotate = ["A", "B", "C"], every = 5)",
                               R"(rotate = ["A.in", "A.out", "C"], every = 1)",
                               R"(rotate = ["A", "B"], every = 90)",
                               R"(rotate = [])",
                               R"(disable = ["far"])",
                               R"(enable = ["far"])",
                               R"(loss_weight = { size = 0.5 })",
                               R"(learning_rate = 0.01)"};

/// A steered run, and its numbers as they are in its file.
struct SteeredRun {
    SteeredRun(const std::filesystem::path& folder, const Random& random) {
        std::string text = std::string(kExperiment) + "schedule = [";
        std::int64_t step = 0;
        for (std::uint64_t draw = 0; step < kSteps; draw += 3) {
            const std::string_view command = kCommands.at(random.below(draw, kCommands.size()));
            text += fmt::format("{{ at = {}, {} }},\n", step, command);
            commands.push_back(static_cast<double>(step));
            weighted = std::min(weighted, command.starts_with("loss_weight") ? step : kSteps);
            const std::uint64_t most = random.below(draw + 1, 3) == 0 ? 4 : 500;
            step += static_cast<std::int64_t>(random.below(draw + 2, most));
        }
        commands.push_back(kSteps);
        const auto session = Session::create(makeTrainer, parseExperiment(text + "]", "truth.toml"),
                                             folder, {.cpu = {.threads = 1}});
        while (session->stepsDone() < kSteps) {
            session->step();
        }
        session->flush();
        read(folder);
    }

    void read(const std::filesystem::path& folder) {
        MetricsReader reader(metricsFile(folder));
        while (const MetricsBlock* block = reader.next()) {
            for (std::size_t column = 0; column < reader.columns().size(); ++column) {
                std::vector<double>& series = values[reader.columns()[column].heading()];
                for (std::size_t row = 0; row < block->rows; ++row) {
                    series.push_back(block->at(row, column));
                }
            }
        }
        for (std::int64_t row = 0; row < kSteps; ++row) {
            values["loss/size"].begin()[row] *= row < weighted ? 1e-3 : 0.5;
        }
    }

    /// The least and the greatest value between the commands around `step`.
    std::pair<double, double> rangeAround(const std::string& heading, double step) const {
        const auto next = std::ranges::lower_bound(commands, step);
        const std::vector<double>& series = values.at(heading);
        double low = NAN;
        double high = NAN;
        for (auto row = static_cast<std::size_t>(next[-1]); row < static_cast<std::size_t>(*next);
             ++row) {
            low = std::fmin(low, series[row]);
            high = std::fmax(high, series[row]);
        }
        return {low, high};
    }

    std::vector<double> commands; ///< Their steps, and then the last step.
    std::int64_t weighted = kSteps;
    std::map<std::string, std::vector<double>> values;
};

std::string headingOf(const Curve& curve) {
    QString key = curve.keys.front();
    if (curve.keys.contains("validation")) {
        key.replace("loss/", "validation/");
    } else if (curve.keys.contains("probes")) {
        key.replace("grad_norm/", "probe_norm/");
    } else if (key.startsWith("grad_norm/") && key.contains('.')) {
        key.prepend("layer_");
    }
    return key.toStdString();
}

/// What is wrong with the first point that lies outside the values of its stretch.
std::string untruthIn(const Curve& curve, const SteeredRun& run, int& points) {
    const std::string heading = headingOf(curve);
    std::map<double, std::pair<double, double>> ranges;
    for (const Sample& sample : curve.samples) {
        if (sample.isGap()) {
            continue;
        }
        const double end = *std::ranges::lower_bound(run.commands, sample.step);
        if (!ranges.contains(end)) {
            ranges[end] = run.rangeAround(heading, sample.step);
        }
        const auto [low, high] = ranges[end];
        for (const double value : {sample.value, sample.low, sample.high}) {
            // Weighted values are rounded to single precision.
            if (!(value >= low - 1e-7 * std::abs(low) && value <= high + 1e-7 * std::abs(high))) {
                return fmt::format("{} is drawn as {} at step {}, where it lay from {} to {}",
                                   heading, value, sample.step, low, high);
            }
        }
        if (curve.keys.contains("probes")) {
            const std::string frozen = "frozen" + heading.substr(heading.find('/'));
            if (run.rangeAround(frozen, sample.step).second == 0) {
                return fmt::format("{} is drawn at step {} of a turn", heading, sample.step);
            }
        }
        ++points;
    }
    return {};
}

/// What is wrong with the first span that tells otherwise than its steps.
std::string untruthIn(const Lane& lane, const SteeredRun& run) {
    const bool nested = lane.node.depth > 0;
    const std::vector<double>& series =
        run.values.at((nested ? "layer_grad_norm/" : "trained/") + lane.node.name);
    const auto stepsTrained = [&](const StepRange& steps) {
        return static_cast<double>(
            std::count_if(series.begin() + static_cast<int>(steps.from),
                          series.begin() + static_cast<int>(std::ceil(steps.to)),
                          [&](double value) { return nested ? value >= 0 : value > 0; }));
    };
    double shown = 0;
    for (const LaneSpan& span : lane.trained) {
        shown += stepsTrained(span.steps);
        if (span.duty == 1 && stepsTrained(span.steps) < span.steps.span()) {
            return fmt::format("{} waited in its block up to step {}", lane.node.name,
                               span.steps.to);
        }
    }
    for (const StepRange& steps : lane.frozen) {
        if (stepsTrained(steps) > 0) {
            return fmt::format("{} trained while shown frozen up to step {}", lane.node.name,
                               steps.to);
        }
    }
    return shown == stepsTrained(lane.steps) ? "" : lane.node.name + " trained outside its blocks";
}

/// What is wrong with the first stretch of a line that bridges a gap of more than `most` steps.
std::string bridgeIn(const Curve& curve, double most) {
    for (std::size_t index = 1; index < curve.samples.size(); ++index) {
        const Sample& before = curve.samples[index - 1];
        const Sample& sample = curve.samples[index];
        if (!before.isGap() && !sample.isGap() && sample.step - before.step > most) {
            return fmt::format("{} bridges steps {} to {}", headingOf(curve), before.step,
                               sample.step);
        }
    }
    return {};
}

} // namespace

class TruthTest : public QObject {
    Q_OBJECT

private slots:
    void everyPointLiesWithinTheValuesOfItsStretch() {
        int points = 0;
        for (std::uint64_t seed = 0; seed < 6; ++seed) {
            const std::filesystem::path folder = m_scratch / std::to_string(seed);
            const SteeredRun run(folder, Random(seed));
            const NodeChoice nodes{.opened = seed % 2 == 0 ? Names{"A"} : Names()};
            std::vector<RunSeries> runs;
            runs.emplace_back(folder, std::nullopt, nodes).update(1h);
            const Random random = Random(seed).derive(1);
            for (std::uint64_t draw = 0; draw < 100; draw += 4) {
                const PlotSettings settings{
                    .window = {10 * std::pow(300, random.uniform(draw)),
                               kSteps * random.uniform(draw + 1)},
                    .smoothing = std::array{0.0, 0.6, 0.9, 0.999}.at(random.below(draw + 2, 4)),
                    .shown = {"objective/total"},
                    .nodes = nodes,
                    .pixels = 50 << random.below(draw + 3, 5)};
                const Scene scene = buildScene(runs, settings, lightTheme());
                for (const Plot& plot : scene.plots) {
                    for (const Curve& curve : plot.curves) {
                        QCOMPARE(untruthIn(curve, run, points).c_str(), "");
                        if (plot.kind == FigurePlots::Gradients &&
                            curve.stroke.kind == Stroke::Kind::Line) {
                            const double gap = 6 * scene.steps.span() / settings.pixels;
                            QCOMPARE(
                                bridgeIn(curve, gap + static_cast<double>(scene.bucket)).c_str(),
                                "");
                        }
                    }
                }
                for (const Lane& lane : scene.lanes) {
                    QCOMPARE(untruthIn(lane, run).c_str(), "");
                }
            }
        }
        QVERIFY(points > 50000);
    }

    void aLossIsPaleWhileItIsOffAndHasTheStripOfItsScale() {
        const std::string text = std::string(kExperiment) + R"(schedule = [
            { at = 30, disable = ["far"] }, { at = 60, enable = ["far"] }])";
        const auto session = Session::create(makeTrainer, parseExperiment(text, "off.toml"),
                                             m_scratch / "off", {.cpu = {.threads = 1}});
        while (session->stepsDone() < 65) {
            session->step();
        }
        session->flush();
        std::vector<RunSeries> runs;
        runs.emplace_back(m_scratch / "off").update(1h);
        const Scene scene = buildScene(runs, {}, lightTheme());
        QCOMPARE(scene.plots[1].losses, QStringList{"far"});
        const Curve& off = scene.plots[1].curves.at(1);
        QCOMPARE(off.label, "far, off");
        QCOMPARE(off.stroke.color, lightTheme().pale(scene.plots[1].curves[0].stroke.color));
        QCOMPARE(off.samples.front().step, 31);
        QCOMPARE(off.samples.back().step, 60);
        QCOMPARE(scene.markers.at(0).labels[0], "far off");
    }

    void aCommandThatIsReadAfterItsRowsStillCutsThem() {
        test::RecordedRun run(m_scratch / "late", {.turn = 0});
        run.trainTo(20003);
        run.freeze(1);
        run.trainTo(40000);
        const std::string journal = readFile(journalFile(run.folder()), 1 << 20);
        writeFile(journalFile(run.folder()), "");
        std::vector<RunSeries> runs;
        runs.emplace_back(run.folder()).update(1h);
        writeFile(journalFile(run.folder()), journal);
        QVERIFY(runs[0].update(1h));
        const Scene scene = buildScene(runs, {}, lightTheme());
        QCOMPARE(runs[0].whole(0).count, 40000);
        QCOMPARE(scene.lanes[1].trained.back().steps.to, 20003);
        QCOMPARE(scene.lanes[1].frozen.at(0).from, 20003);
    }

private:
    test::Scratch m_scratch;
};

} // namespace thaw

QTEST_MAIN(thaw::TruthTest)
#include "truth_test.moc"
