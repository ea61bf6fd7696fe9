#include "core/engine/train/make_trainer.h"
#include "core/record/metrics_reader.h"
#include "core/record/run_files.h"
#include "core/session/trial/trial.h"
#include "tests/core/session/steered_run.h"
#include "tests/support/errors.h"

#include <cmath>

using namespace thaw;
using namespace thaw::test;
namespace fs = std::filesystem;

namespace {

const TrialRow& rowNamed(const TrialResult& result, const std::string& name) {
    return result.rows.at(std::ranges::find(result.rows, name, &TrialRow::name) -
                          result.rows.begin());
}

std::map<fs::path, QByteArray> filesUnder(const fs::path& folder) {
    std::map<fs::path, QByteArray> files;
    for (const auto& entry : fs::recursive_directory_iterator(folder)) {
        files[entry.path()] = entry.is_regular_file() ? bytesOf(entry.path()) : QByteArray();
    }
    return files;
}

float lastValueOf(const fs::path& run, const std::string& heading) {
    const LatestMetrics latest = latestMetrics(metricsFile(run));
    return latest.values.at(std::ranges::find(latest.columns, heading, &Column::heading) -
                            latest.columns.begin());
}

} // namespace

class TrialTest : public QObject {
    Q_OBJECT

    Scratch m_shared;
    fs::path m_run = m_shared / "parent";

private slots:
    /// It ends at step 30, at which A and B are frozen by hand.
    void initTestCase() {
        const auto session = Session::create(makeTrainer, steeredExperiment(), m_run, kOneThread);
        trainSteered(*session, 30);
        session->apply(Command("train_only", "C"));
    }

    void theControlIsTheRunGoingOn() {
        const Scratch scratch;
        const auto before = filesUnder(m_run);
        const TrialResult result =
            runTrial(makeTrainer, {{m_run}, scratch / "trial", {50, 3, {}, 5}});
        QVERIFY(filesUnder(m_run) == before);
        QCOMPARE(result.metric, "validation/error");
        QCOMPARE(result.steps, (std::vector<std::int64_t>{40, 50, 60, 70, 80}));
        QCOMPARE(result.rows.size(), 3);
        QVERIFY(std::ranges::is_sorted(result.rows, {},
                                       [](const TrialRow& row) { return row.value.mean; }));
        const TrialRow& control = rowNamed(result, "control");
        const TrialRow& thawed = rowNamed(result, R"(unfreeze = ["A"])");
        QCOMPARE(control.trainedParameters, 14);
        QCOMPARE(thawed.trainedParameters, 54);
        QVERIFY(control.values[0] != control.values[1] && control.values[1] != control.values[2]);
        QCOMPARE(thawed.gain.mean, control.value.mean - thawed.value.mean);
        VERIFY_CONTAINS(bytesOf(scratch / "trial/summary.csv"),
                        R"("unfreeze = [""A""]",validation/error,)");

        fs::copy(m_run, scratch / "on", fs::copy_options::recursive);
        const auto session = Session::resume(makeTrainer, scratch / "on");
        session->setStepLimit(80);
        trainUnsteered(*session);
        session->close();
        QVERIFY(lastValueOf(scratch / "on", result.metric) == control.values[0]);

        keepTrialBranch(makeTrainer, result, thawed, scratch / "kept");
        QVERIFY(lastValueOf(scratch / "kept", result.metric) == thawed.values[0]);
        QVERIFY(summarizeRun(scratch / "kept").parent.has_value());
    }

    void aTrialGoesOnWhereItWasStopped() {
        const Scratch scratch;
        TrialOrder order{{m_run, 20}, scratch / "whole", {300, 2, {"learning_rate = 1e-3"}}};
        const TrialResult whole = runTrial(makeTrainer, order, kOneThread);
        order.folder = scratch / "parts";
        const fs::path first = order.folder / "branch-0-seed-0.json";
        RunOptions options = kOneThread;
        options.progress = Progress([&](std::string_view task, double) {
            return !task.ends_with("branches") || !QTest::qWaitFor([&] { return exists(first); });
        });
        QVERIFY_THROWS_EXCEPTION(Cancelled, runTrial(makeTrainer, order, options));
        QVERIFY(!exists(order.folder / "summary.csv"));
        const auto written = last_write_time(first);
        const TrialResult parts = runTrial(makeTrainer, order);
        QVERIFY(last_write_time(first) == written);
        for (const TrialRow& row : whole.rows) {
            QVERIFY(rowNamed(parts, row.name).values == row.values);
        }
        order.question.seeds = 3;
        VERIFY_CONTAINS(errorOf([&] { runTrial(makeTrainer, order); }), "holds another trial");
    }

    void withoutValidationTheObjectivesLastTenthCounts() {
        const Scratch scratch;
        const Experiment experiment = parseExperiment(R"(format = 1
            data.train.y = { values = [[100]] }
            model.layers = [{ name = "p.q", type = "parameter", shape = [1] }, { name = "out", type = "subtract", input = ["y", "p.q"] }]
            loss = [{ name = "error", type = "mae", prediction = "out", target = 0 }]
            optimizer = { type = "sgd", learning_rate = 1 }
            schedule = [{ at = 0, freeze = ["p"] }, { at = 5, stop = true }])",
                                                      "e.toml");
        Session::create(makeTrainer, experiment, scratch / "run", kOneThread)->close();
        const TrialResult result =
            runTrial(makeTrainer, {{scratch / "run"}, scratch / "t", {20, 2}});
        QCOMPARE(result.metric, "objective/total");
        QCOMPARE(result.rows[0].name, R"(unfreeze = ["p.q"])");
        QCOMPARE(result.rows[0].value.mean, 81.5);
        QCOMPARE(result.rows[0].gain.mean, 18.5);
        QVERIFY(result.advised == 0U);
    }

    void aBranchThatDivergesComesLast() {
        const Scratch scratch;
        const TrialResult result =
            runTrial(makeTrainer, {{m_run}, scratch / "t", {10, 2, {"learning_rate = 1e30"}}});
        QCOMPARE(result.rows[0].name, "control");
        QVERIFY(std::isnan(result.rows[1].value.mean) && !result.advised);
        VERIFY_CONTAINS(bytesOf(scratch / "t/summary.csv"), "1e30,validation/error,,,2,");
    }

    void whatTheSeedsCannotTellApartIsSaid() {
        TrialResult result{.maximize = true,
                           .rows = {{"control", {}, {0.5, 0.7, 0.6}},
                                    {"noise", Command(), {0.55, 0.66, 0.61}},
                                    {"good", Command(), {0.6, 0.81, 0.7}, {}, 10},
                                    {"better", Command(), {0.62, 0.8, 0.71}, {}, 20}}};
        rankTrial(result);
        QCOMPARE(namesIn(result.rows), (Names{"better", "good", "noise", "control"}));
        QVERIFY(result.rows[0].helps && result.rows[1].helps && !result.rows[2].helps);
        QVERIFY(result.advised == 1U); // It is as good, and trains less.
        QCOMPARE(result.rows[3].value.sd, 0.1);

        result.rows.erase(result.rows.begin(), result.rows.begin() + 2);
        result.advised.reset();
        rankTrial(result);
        QVERIFY(!result.advised);
        VERIFY_CONTAINS(result.verdict.c_str(), "cannot tell that from chance");
    }

    void ofManyFrozenPartsAProbePicksTheMostPromising() {
        const Scratch scratch;
        std::string layers;
        Names parts;
        for (int i = 0; i < 8; ++i) { // The gradient of each is its factor.
            layers += fmt::format(
                R"({{ name = "p{0}", type = "dense", units = 1, bias = false, input = "x" }},
                {{ name = "s{0}", type = "scale", factor = 1e{1} }},)",
                i, 4 * (i * 3 % 8) - 20);
            parts.push_back(fmt::format("\"s{}\"", i));
        }
        const Experiment experiment = parseExperiment(fmt::format(R"(format = 1
            data.train.x = {{ values = [[1, 2, 3]] }}
            model.layers = [{} {{ name = "out", type = "add", input = [{}] }}]
            loss = [{{ name = "error", type = "mae", prediction = "out", target = 1 }}]
            schedule = [{{ at = 0, freeze = ["*"] }}])",
                                                                  layers, fmt::join(parts, ", ")),
                                                      "e.toml");
        Session::create(makeTrainer, experiment, scratch / "run", kOneThread)->close();
        const TrialResult result =
            runTrial(makeTrainer, {{scratch / "run"}, scratch / "t", {2, 1, {}, 1, 2}}, kOneThread);
        QCOMPARE(result.passedOver, (Names{"p0", "p1", "p3", "p4", "p6", "p7"}));
        QCOMPARE(result.rows.size(), 3);
    }

    void whatIsRefusedLeavesNothing() {
        const Scratch scratch;
        const auto refusal = [&](const fs::path& folder, const Names& candidates) {
            return errorOf([&] { runTrial(makeTrainer, {{m_run}, folder, {5, 1, candidates}}); });
        };
        VERIFY_CONTAINS(refusal(scratch / "t", {"unfreeze = ['D']"}), "selects no layer");
        VERIFY_CONTAINS(refusal(scratch / "t", {"unfreze = ['A']"}), "the candidate");
        VERIFY_CONTAINS(refusal(scratch / "t", {"stop = true"}), "nothing to compare");
        QVERIFY(!exists(scratch / "t"));
        scratch.write("mine/summary.csv", "mine");
        VERIFY_CONTAINS(refusal(scratch / "mine", {}), "is not empty");
        QCOMPARE(entriesOf(scratch / "mine").size(), 1);
        QVERIFY(refusal(m_run, {}) != "no error");
    }
};

QTEST_GUILESS_MAIN(TrialTest)
#include "trial_test.moc"
