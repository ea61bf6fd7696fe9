#include "core/engine/train/make_trainer.h"
#include "core/formats/toml.h"
#include "core/record/checkpoint_folder.h"
#include "core/session/run_view.h"
#include "core/session/script_run.h"
#include "tests/core/session/steered_run.h"
#include "tests/support/errors.h"
#include "tests/support/weights_host.h"

#include <random>

using namespace thaw;
using namespace thaw::test;
namespace fs = std::filesystem;

namespace {

/// Both losses are these values, one a step.
Experiment seeing(const std::string& values, const std::string& schedule) {
    return parseExperiment(fmt::format(R"(format = 1
        data.train.x = {{ values = [{}], shape = [1] }}
        model.layers = [{{ name = "seen", type = "identity", input = "x" }}]
        loss = [{{ name = "error", type = "mae", prediction = "seen", target = 0 }},
                {{ name = "other", type = "mae", prediction = "seen", target = 0 }}]
        training = {{ batch_size = 1, shuffle = false, steps = 12 }}
        schedule = [{}])",
                                       values, schedule),
                           "e.toml");
}

/// A weight that rises by 1 a step, past the validation's target.
Experiment walking(const Names& overrides = {}) {
    return parseExperiment(R"(format = 1
        data = { train.y = { values = [[10]] }, validation.y = { values = [[3.2]] } }
        model.layers = [{ name = "p", type = "parameter", shape = [1] }, { name = "zero", type = "scale", factor = 0, input = "y" }, { name = "out", type = "add", input = ["zero", "p"] }]
        loss = [{ name = "error", type = "mae", prediction = "out", target = "y" }]
        optimizer = { type = "sgd", learning_rate = 1 }
        training = { validate_every = 1, steps = 8 })",
                           "e.toml", overrides);
}

Experiment steeredByRules(const Names& overrides = {}) {
    return parseExperiment(std::string(kSteeredExperiment) + R"(
        [[schedule]]
        when = { metric = "loss/error", plateau = 2, average = 3 }
        freeze = ["A"]
        [[schedule]]
        when = "then"
        reset_optimizer = ["B"]
        [[schedule]]
        when = { metric = "validation/error", plateau = 2, min_change = 0.2 }
        unfreeze = ["*"]
        [[schedule]]
        when = { metric = "validation/error", plateau = 3, min_change = 0.2 }
        stop = true)",
                           "e.toml", overrides);
}

std::unique_ptr<Session> trained(const Experiment& experiment, const fs::path& folder) {
    auto session = Session::create(makeTrainer, experiment, folder, kOneThread);
    trainUnsteered(*session);
    session->close();
    return session;
}

/// "STEP KEY" for each command that was applied.
QString commandsOf(const fs::path& run) {
    QStringList lines;
    for (const JournalRecord& record : JournalReader(journalFile(run)).read()) {
        if (record.kind == JournalRecord::Kind::Applied) {
            lines << QString("%1 %2").arg(record.step).arg(record.command.key().c_str());
        }
    }
    return lines.join(", ");
}

std::vector<std::int64_t> bestCheckpointsOf(const fs::path& run) {
    std::vector<std::int64_t> steps;
    for (const CheckpointEntry entry : listCheckpoints(run)) {
        if (entry.best) {
            steps.push_back(entry.step);
        }
    }
    return steps;
}

/// Its weight counts the steps. Each second step is validated, and step 6 is the best.
struct ValidatingScript {
    TensorMap weights{{"A.w", Tensor::zeros({1})}};
    ScriptRun run;

    ValidatingScript(const Scratch& scratch, const std::string& folder, const std::string& metric)
        : run({scratch / folder, "Script",
               parseToml(R"(framework = "Plain"
              variables = [{ name = "A.w", shape = [1], frozen = false }]
              layers = [{ name = "A", type = "t", summary = "", variables = { "A.w" = 0 } }]
              objectives = [{ name = "total", optimizer = "SGD", learning_rate = 1, variables = [0] }]
              losses = [])",
                         ""),
               scratch.write("plan.toml", fmt::format(R"(schedule = [
                   {{ when = {{ metric = "{0}", plateau = 2 }}, learning_rate = 0.1 }},
                   {{ when = {{ metric = "{0}", plateau = 1 }}, stop = true }}])",
                                                      metric)),
               true},
              std::make_unique<WeightsHost>(weights)) {}

    void train(std::int64_t until, std::int64_t saveAt = -1) {
        Session& session = run.session();
        while (session.stepsDone() < until && !session.finished()) {
            const std::int64_t step = session.stepsDone() + 1;
            weights["A.w"].values[0] = static_cast<float>(step);
            run.finishStep(
                {.losses = {{"error", 0.5}}, .objectives = {0.5}, .updates = {{{0, 1}}}});
            run.attend();
            if (step == saveAt) {
                session.secure();
            }
            if (step % 2 == 0) {
                run.addValidation({{"accuracy", 20 - std::abs(step - 6)}});
                run.writeCheckpoints();
                run.attend();
            }
        }
    }
};

} // namespace

class RulesTest : public QObject {
    Q_OBJECT

private slots:
    void rulesFireWhereTheyShould_data() {
        QTest::addColumn<QString>("schedule");
        QTest::addColumn<QString>("fired");
        const auto row = [](const char* name, QString schedule, const char* fired) {
            QTest::newRow(name) << schedule.replace("@", "when = { metric = 'loss/error',")
                                << fired;
        };
        row("the next starts afresh",
            "{ @ plateau = 2 }, disable = 'other' }, { @ plateau = 3 }, stop = true }",
            "4 disable, 9 stop");
        row("any gain", "{ @ plateau = 2, min_change = 0 }, stop = true }", "8 stop");
        row("higher", "{ @ plateau = 2, maximize = true }, stop = true }", "3 stop");
        row("below is strict", "{ @ below = 5 }, stop = true }", "6 stop");
        row("as the value is stored", "{ @ below = 6.99 }, stop = true }", "5 stop");
        row("after", "{ @ above = 6, after = 3 }, stop = true }", "4 stop");
        row("blocks", "{ @ below = 5, average = 3 }, stop = true }", "9 stop");
        row("in file order, one a step",
            "{ @ below = 6 }, disable = 'other' }, { @ below = 100 }, enable = 'other' }",
            "5 disable, 6 enable");
        row("after the entries of its step",
            "{ @ below = 6 }, disable = 'other' }, { when = 'then', reseed = 1 }, "
            "{ at = 5, enable = 'other' }, { when = 'then', learning_rate = 1 }",
            "5 enable, 5 learning_rate, 5 disable, 5 reseed");
    }

    void rulesFireWhereTheyShould() {
        QFETCH(QString, schedule);
        QFETCH(QString, fired);
        const Scratch scratch;
        trained(seeing("9, 7, 6.99, 8, 5, 4, 4, 4, 4, 1, 1, 1", schedule.toStdString()),
                scratch / "run");
        QCOMPARE(commandsOf(scratch / "run"), fired);
        Session::replay(makeTrainer, scratch / "run", scratch / "again")->close();
        QCOMPARE(journalOfRun(scratch / "again"), journalOfRun(scratch / "run"));
        QCOMPARE(csvOfRun(scratch / "again"), csvOfRun(scratch / "run"));
    }

    void aRuleThatCanNeverFireIsRefused() {
        const Scratch scratch;
        const auto refusal = [&](const std::string& when, bool validates = false) {
            const std::string entry = "{ stop = true, when = " + when + " }";
            return errorOf([&] {
                trained(validates ? walking({"schedule=[" + entry + "]", "training={steps=3}"})
                                  : seeing("1", entry),
                        scratch / "run");
            });
        };
        VERIFY_CONTAINS(refusal("{ metric = 'loss/eror', below = 1 }"), "mean \"loss/error\"");
        VERIFY_CONTAINS(refusal("{ metric = 'validation/error', below = 1 }"), "no validation");
        VERIFY_CONTAINS(refusal("{ metric = 'validation/error', below = 1 }", true),
                        "validate_every");
        VERIFY_CONTAINS(refusal("{ metric = 'loss/error' }"), "exactly one");
        VERIFY_CONTAINS(refusal("{ metric = 'loss/error', plateau = 0 }"), "plateau");
        VERIFY_CONTAINS(refusal("{ metric = 'loss/error', below = 1, min_change = 0 }"),
                        "only with");
        VERIFY_CONTAINS(refusal("'then'"), "an entry before");
        VERIFY_CONTAINS(refusal("'then', at = 3"), "either");
        VERIFY_CONTAINS(
            errorOf([&] { trained(walking({"training.best_by=loss/x"}), scratch / "run"); }),
            "no column");
        QVERIFY(!exists(scratch / "run"));
    }

    void afterAnyCrashRulesFireAsInAStraightRun() {
        std::mt19937 random(16);
        for (int round = 0; round < 12; ++round) {
            const Scratch scratch;
            const Experiment experiment =
                steeredByRules({fmt::format("seed={}", round), "training.validate_every=4",
                                fmt::format("training.checkpoint_every={}", 5 + random() % 30)});
            const auto straight = trained(experiment, scratch / "straight");
            VERIFY_CONTAINS(commandsOf(scratch / "straight"), "stop");

            auto session = Session::create(makeTrainer, experiment, scratch / "0", kOneThread);
            for (int crash = 1; !session->finished(); ++crash) {
                // Either file may lag behind the other, as far as the last checkpoint.
                const fs::path copy = scratch / std::to_string(crash);
                const fs::path lagging = random() % 2 == 0 ? journalFile({}) : metricsFile({});
                const std::int64_t saved = session->lastCheckpointStep();
                session->flush();
                const QByteArray before = bytesOf(session->folder() / lagging);
                for (auto steps = 1 + random() % 9; steps > 0 && !session->finished(); --steps) {
                    session->step();
                }
                crashedCopy(*session, copy);
                if (saved == session->lastCheckpointStep() && random() % 2 == 0) {
                    scratch.write(copy / lagging, before.toStdString());
                }
                session = Session::resume(makeTrainer, copy);
            }
            session->close();
            QCOMPARE(journalOfRun(session->folder()), journalOfRun(scratch / "straight"));
            QCOMPARE(csvOfRun(session->folder()), csvOfRun(scratch / "straight"));
            QVERIFY(session->backend().state() == straight->backend().state());
            QVERIFY(session->best() == straight->best());
        }
    }

    void branchesEndsAndCancelledValidationsChangeNoRule() {
        const Scratch scratch;
        const Experiment experiment = steeredByRules({"training.validate_every=4"});
        const auto straight = trained(experiment, scratch / "straight");
        const QString fired = commandsOf(scratch / "straight");

        const auto branch = Session::branch(makeTrainer, scratch / "straight",
                                            straight->stepsDone() - 6, scratch / "branch");
        trainUnsteered(*branch);
        branch->close();
        QCOMPARE(commandsOf(scratch / "branch"), fired);

        const auto session = Session::create(makeTrainer, experiment, scratch / "run", kOneThread);
        const Progress cancelling([](std::string_view, double) { return false; });
        do {
            session->setStepLimit(session->stepsDone() + 1);
            session->step(session->stepsDone() % 4 == 3 ? cancelling : Progress());
        } while (session->sequencer().schedule().firstRule() != nullptr);
        session->close();
        QCOMPARE(commandsOf(scratch / "run"), fired);
    }

    void rulesAreEditedAndReported() {
        const Scratch scratch;
        const auto session = Session::create(
            makeTrainer,
            seeing("5", "{ when = { metric = 'loss/error', plateau = 9 }, disable = 'other' }, "
                        "{ when = 'then', reseed = 1 }, { when = 'then', stop = true }"),
            scratch / "run", kOneThread);
        Driver driver(*session, false);
        const auto edit = [&](const std::vector<ScheduleEntry>& removed,
                              const std::vector<ScheduleEntry>& added) {
            const Value lists =
                Value::Table{{"removed", toValue(removed)}, {"added", toValue(added)}};
            return QString::fromStdString(driver.serve({Request::Kind::Edit, lists}).error);
        };
        for (int step = 0; step < 3; ++step) {
            session->step();
        }
        QCOMPARE(edit({session->schedule()[0]}, {}), "");
        driver.report();
        QCOMPARE(RunView(makeTrainer, scratch / "run").report().state.watching,
                 "2 of 9 values without gain");

        ScheduleEntry changed = session->schedule()[0];
        changed.when = {};
        VERIFY_CONTAINS(edit({session->schedule()[0]}, {changed}), "a rule before it");
        changed.when = {.test = Condition::Test::Plateau, .metric = "loss/none", .patience = 2};
        VERIFY_CONTAINS(edit({session->schedule()[0]}, {changed}), "no column");
        changed.when.metric = "loss/other";
        QCOMPARE(edit({session->schedule()[0]}, {changed}), "");
        trainUnsteered(*session);
        session->close();
        QCOMPARE(commandsOf(scratch / "run"), "6 reseed, 6 stop");
        QCOMPARE(journalOfRun(scratch / "run").back(),
                 "6: Stopped the run, as loss/other went 2 values without gain");
    }

    void aScriptsRulesWatchAgainAfterAResume() {
        for (const auto& [saved, killed] : {std::pair(3, 7), {6, 9}, {8, 12}, {10, 11}, {11, 14}}) {
            const Scratch scratch;
            ValidatingScript script(scratch, "run", "validation/accuracy");
            script.train(killed, saved);
            crashedCopy(script.run.session(), scratch / "crashed");
            ValidatingScript resumed(scratch, "crashed", "validation/accuracy");
            resumed.train(100);
            resumed.run.close(true);
            QCOMPARE(commandsOf(scratch / "crashed"), "10 learning_rate, 14 stop");
            const std::int64_t best = requireBestStep(scratch / "crashed").step;
            QCOMPARE(trainedModel(nullptr, {scratch / "crashed", best}).weights.at("A.w").values[0],
                     6);
        }
    }

    void aScriptsMetricsAreCheckedOnceTheyCouldExist() {
        for (const auto& [metric, steps] :
             {std::pair("lost/error", 0), {"loss/eror", 1}, {"validation/acuracy", 3}}) {
            const Scratch scratch;
            const auto refusal = [&, name = metric](const char* folder, int until) {
                return errorOf([&] { ValidatingScript(scratch, folder, name).train(until); });
            };
            VERIFY_CONTAINS(refusal("late", steps), "did you mean");
            QVERIFY(steps == 0 || refusal("early", steps - 1) == "no error");
        }
    }

    void theBestStepIsKept() {
        const Scratch scratch;
        const auto session = Session::create(makeTrainer, walking(), scratch / "run", kOneThread);
        trainUnsteered(*session);
        crashedCopy(*session, scratch / "crashed");
        session->close();
        QVERIFY(session->best() == requireBestStep(scratch / "run"));
        QVERIFY(session->best()->clearlyBetter());
        Session::resume(makeTrainer, scratch / "crashed")->close();
        Session::branch(makeTrainer, scratch / "run", 5, scratch / "branch")->close();
        for (const char* run : {"run", "crashed", "branch"}) {
            QCOMPARE(requireBestStep(scratch / run).step, 3);
            QCOMPARE(bestCheckpointsOf(scratch / run), std::vector<std::int64_t>{3});
            QCOMPARE(trainedModel(makeTrainer, {scratch / run, 3}).weights.at("p").values[0], 3);
        }
        QCOMPARE(trained(walking({"training.best_by=loss/error"}), scratch / "by")->best()->step,
                 8);
        const Names tie{"data.validation.y.values=[[3.5]]", "training.checkpoint_every=1",
                        "training.steps=40"};
        trained(walking(tie), scratch / "tie");
        QCOMPARE(bestCheckpointsOf(scratch / "tie"), std::vector<std::int64_t>{3});

        trained(seeing("1", ""), scratch / "none");
        VERIFY_CONTAINS(errorOf([&] { requireBestStep(scratch / "none"); }), "no validation");
    }

    void aLargeBestStateIsWrittenAtOnce() {
        const Scratch scratch;
        Experiment experiment = walking();
        experiment.document.find("model")->find("layers")->asArray().push_back(
            parseToml("name = 'spare'\ntype = 'parameter'\nshape = [4300000]", ""));
        const auto session =
            Session::create(makeTrainer, experimentFrom(experiment.document, "e.toml"),
                            scratch / "run", kOneThread);
        session->step();
        QCOMPARE(bestCheckpointsOf(scratch / "run"), std::vector<std::int64_t>{1});
        trainUnsteered(*session);
        session->close();
        QCOMPARE(bestCheckpointsOf(scratch / "run").size(), 1);
        QCOMPARE(trainedModel(makeTrainer, {scratch / "run", 3}).weights.at("p").values[0], 3);
    }
};

QTEST_GUILESS_MAIN(RulesTest)
#include "rules_test.moc"
