#include "core/base/random.h"
#include "core/engine/train/make_trainer.h"
#include "core/record/run_folder.h"
#include "tests/support/errors.h"
#include "tests/ui/live_run.h"

#include <QUndoStack>

#include <sys/resource.h>

#include <csignal>

using namespace thaw;
using namespace thaw::test;

namespace {

Command randomSteering(const Random& random) {
    const Names parts{"*", "A", "A.first", "A.second.bias", "B", "B.out.weight", "head"};
    const Names names{parts[random.below(1, parts.size())], parts[random.below(2, parts.size())]};
    const std::string loss = random.below(3, 2) == 0 ? "error" : "size";
    const double number = static_cast<double>(random.below(4, 4) + 1) / 100;
    const std::vector<Command> commands{
        Command("freeze", names),
        Command("unfreeze", names),
        Command("train_only", names),
        Turns{{{"A"}, {"B", "head"}}, 3}.command(),
        Turns{}.command(),
        Command("enable", Names{loss}),
        Command("disable", Names{loss, "total"}),
        Command("loss_weight", Value::Table{{loss, number}}),
        Command("learning_rate", number),
        Command("trains", names),
        Command("rate_scale", Value::Table{{names[0], number}, {"A.first.bias", 2}})};
    return commands[random.below(0, commands.size())];
}

/// All that commands set, as text.
QString settingsOf(const Status& status) {
    std::string text = fmt::format("{} members;", status.steering.rotation.turns().members.size());
    const Steering& steering = status.steering;
    text += fmt::format("{} {} {} {}", fmt::join(steering.frozen, " "),
                        fmt::join(steering.rateScales, " "), fmt::join(steering.lossEnabled, " "),
                        fmt::join(steering.lossWeights, " "));
    for (const Steering::Objective& objective : status.steering.objectives) {
        text += fmt::format(" {} {} {}", objective.enabled, objective.learningRate,
                            listNames(objective.trains));
    }
    return QString::fromStdString(text);
}

} // namespace

class ControllerTest : public QObject {
    Q_OBJECT

private slots:
    void aRunThatWasKilledOrPausedElsewhereIsUsedAtItsLastStep() {
        LiveRun live;
        LiveRun::OtherTrainer job(live.scratch / "job");
        for (int step = 0; step < 20; ++step) {
            job.session->step();
        }
        job.session->flush();
        const TensorMap weights = job.session->backend().weights();
        copy(live.scratch / "job", live.scratch / "killed",
             std::filesystem::copy_options::recursive);
        remove(lockFile(live.scratch / "killed"));
        for (const char* run : {"killed", "job"}) {
            QVERIFY(live.changesRun([&] { live.controller.opener().open(live.scratch / run); }));
            QVERIFY(live.weights() == weights);
            QVERIFY(live.open(kSteerable, {.keepWeights = true}));
            QVERIFY(live.weights() == weights);
        }
    }

    void commandsShowAtOnceAndCanBeUndone() {
        LiveRun live;
        QVERIFY(live.open());
        QStringList history{settingsOf(live.controller.status())};
        for (std::uint64_t round = 0; round < 60; ++round) {
            live.controller.send(randomSteering(Random(7).derive(round)));
            const QString anticipated = settingsOf(live.controller.status());
            live.settle();
            QCOMPARE(settingsOf(live.controller.status()), anticipated);
            history.resize(live.controller.undoStack().count());
            history << anticipated;
        }
        QVERIFY(history.size() > 20);
        for (QUndoStack& undo = live.controller.undoStack(); undo.canUndo();) {
            undo.undo();
            live.settle();
            QCOMPARE(settingsOf(live.controller.status()), history[undo.index()]);
        }
    }

    void leavesNoUntouchedRunBehind() {
        LiveRun live;
        QVERIFY(live.open());
        const auto untouched = live.controller.folder();
        QVERIFY(live.open());
        const auto stepped = live.controller.folder();
        live.controller.stepOnce();
        QVERIFY(live.open(kSteerable, {.folder = live.scratch / "chosen"}));
        QVERIFY(live.changesRun([&] { live.controller.opener().closeRun(); }));
        QVERIFY(!exists(untouched));
        QCOMPARE(summarizeRun(stepped).stepsDone, 1);
        QVERIFY(!summarizeRun(live.scratch / "chosen").inUse);
    }

    void badInputLeavesTheRunTraining() {
        LiveRun live;
        QVERIFY(live.open(kSteerable, {.start = true}));
        const auto folder = live.controller.folder();
        QVERIFY(!live.open("format = 1\nnmae = 3\n"));
        VERIFY_CONTAINS(live.failure, "experiment.toml:2");
        QVERIFY(!live.changesRun([&] { live.controller.opener().open(live.scratch.path()); }));
        QVERIFY(!live.changesRun([&] { live.controller.send(Command("freeze", Names{"C"})); }));
        QCOMPARE(live.controller.folder(), folder);
        QVERIFY(live.passes(10));
        QCOMPARE(listRuns(live.controller.opener().runsFolder()).size(), 1U);
    }

    void branchesAndRestarts() {
        LiveRun live;
        QVERIFY(live.open());
        const TensorMap start = live.weights();
        QVERIFY(live.trainTo(20));
        const TensorMap halfway = live.weights();
        live.controller.send(Command("freeze", Names{"A"}));
        QVERIFY(live.trainTo(40));
        const auto original = live.controller.folder();

        QVERIFY(live.changesRun([&] { live.controller.opener().branch(20); }));
        QVERIFY(live.weights() == halfway);
        QVERIFY(!live.controller.status().steering.frozen.front());
        QCOMPARE(summarizeRun(original).stepsDone, 40);
        live.controller.stepOnce();
        QVERIFY(live.changesRun([&] { live.controller.opener().restart(); }));
        QVERIFY(live.weights() == start);
    }

    void keepsTheWeightsThatFit() {
        LiveRun live;
        QVERIFY(live.open() && live.trainTo(5));
        const TensorMap trained = live.weights("A.first");
        const QSignalSpy notices(&live.controller, &Controller::notice);
        QVERIFY(live.open(steerableWith("units = 4 }", "units = 7 }"), {.keepWeights = true}));
        QVERIFY(live.weights("A.first") == trained);
        QCOMPARE(notices.back().front().toString(), "Kept the weights of 5 of 8 variables");
    }

    void opensACheckpointAndGoesOn() {
        LiveRun live;
        QVERIFY(live.open() && live.trainTo(9));
        const auto file = live.ask({Request::Kind::Save}).file;
        QVERIFY(live.trainTo(15));
        const TensorMap straight = live.weights();
        QVERIFY(live.changesRun([&] { live.controller.opener().open(file); }));
        QCOMPARE(live.controller.state().stepsDone, 9);
        QVERIFY(live.trainTo(15));
        QVERIFY(live.weights() == straight);
    }

    void twoWindowsSteerAnotherProcessAndLeaveItRunning() {
        LiveRun one;
        LiveRun two;
        std::optional<LiveRun::OtherTrainer> job(one.scratch / "other");
        for (LiveRun* live : {&one, &two}) {
            QVERIFY(
                live->changesRun([&] { live->controller.opener().open(job->session->folder()); }));
            QVERIFY(live->controller.canSteer() && live->controller.state().writtenElsewhere);
        }
        one.controller.send(Command("freeze", "A"));
        one.controller.editSchedule({}, {{1'000'000'000, Command("unfreeze", "A")}});
        QVERIFY(one.controller.status().steering.frozen.front());
        two.controller.setTraining(true);
        QVERIFY(waitUntil([&] {
            return two.controller.status().steering.frozen.front() &&
                   two.controller.state().schedule.size() == 1 && one.controller.isTraining() &&
                   one.controller.status().losses.front().value;
        }));
        one.controller.undoStack().undo();
        QVERIFY(one.ask({Request::Kind::Secure}).step > 0);
        QVERIFY(!job->session->backend().steering().frozen.front());
        QVERIFY(two.changesRun([&] { two.controller.opener().closeRun(); }));
        QVERIFY(one.passes(5) && job->driver.training());

        const std::int64_t last = job->session->stepsDone();
        job.reset();
        QVERIFY(waitUntil([&] { return !one.controller.state().writtenElsewhere; }));
        QVERIFY(one.trainTo(last + 5));
    }

    void keptWeightsKeepWhatWasClicked() {
        LiveRun live;
        QVERIFY(live.open());
        for (const char* text : {"freeze = 'head'", "rotate = ['A', 'B']", "learning_rate = 0.5",
                                 "freeze = 'B.out.bias'"}) {
            live.controller.send(Command::parse(text));
        }
        QVERIFY(live.open(steerableWith("learning_rate = 0.01", "learning_rate = 0.02"),
                          {.keepWeights = true}));
        live.settle();
        const Steering& steering = live.controller.status().steering;
        QCOMPARE(live.controller.outline().names.namesOf(steering.frozen),
                 (Names{"B.out.bias", "head"}));
        QCOMPARE(steering.rotation.turns().membersText(), "A, B");
        QCOMPARE(steering.objectives[0].learningRate, 0.02);
    }

    void pausesAtAFullDiskAndGoesOn() {
        LiveRun live;
        QVERIFY(live.open() && live.trainTo(10));
        live.controller.setStepLimit(std::nullopt);
        live.settle();
        const QSignalSpy refused(&live.controller, &Controller::writeFailed);
        rlimit usual{};
        getrlimit(RLIMIT_FSIZE, &usual);
        const rlimit tight{1, usual.rlim_max};
        std::signal(SIGXFSZ, SIG_IGN);
        setrlimit(RLIMIT_FSIZE, &tight);
        live.controller.setTraining(true);
        const bool paused = waitUntil([&] { return !live.controller.isTraining(); });
        setrlimit(RLIMIT_FSIZE, &usual);
        QVERIFY(paused && !refused.isEmpty());

        const std::int64_t last = live.controller.state().stepsDone + 10;
        QVERIFY(live.trainTo(last));
        QCOMPARE(summarizeRun(live.controller.folder()).stepsDone, last);
    }

    void cancelsLongWork() {
        LiveRun live;
        bool done = false;
        const auto endless = [](const Progress& progress) {
            for (;;) {
                progress.report("half", 0.5);
            }
            return 0;
        };
        const QSignalSpy notices(&live.controller, &Controller::notice);
        live.controller.tasks().run("Work", "Failed", endless, [&](int) { done = true; });
        QVERIFY(waitUntil([&] { return live.controller.tasks().newest().value().share == 0.5; }));
        QCOMPARE(live.controller.tasks().newest().value().text, "Work: half");
        live.controller.tasks().cancelNewest();
        QVERIFY(waitUntil([&] { return !notices.isEmpty(); }));
        QVERIFY(!done && !live.controller.tasks().newest());
    }

    void cancelsAValidationAndTrainsOn() {
        LiveRun live;
        // Validating these would take minutes.
        std::string slow = steerableWith("units = 5", "units = 2048");
        slow.replace(slow.find("units = 4"), 9, "units = 2048");
        slow += R"(validate_every = 2
            [data.validation]
            x = { generate = "normal", count = 2000000, shape = [3] }
            y = { generate = "normal", count = 2000000, shape = [2] })";
        QVERIFY2(live.open(slow), qPrintable(live.failure));
        live.controller.stepOnce();
        live.controller.stepOnce();
        QVERIFY(waitUntil([&] { return live.controller.tasks().newest().has_value(); }));
        QCOMPARE(live.controller.tasks().newest().value().text, "Validating");
        live.controller.tasks().cancelNewest();
        live.controller.stepOnce();
        QVERIFY(waitUntil([&] { return live.controller.state().stepsDone == 3; }));
        QVERIFY(!live.controller.tasks().newest());
    }

    void saysThatARunStaysInItsFolder() {
        LiveRun live;
        QVERIFY(live.open() && live.trainTo(2));
        const auto folder = live.controller.folder();
        QVERIFY(live.open());
        const QSignalSpy warnings(&live.controller, &Controller::warned);
        QVERIFY(live.changesRun([&] {
            live.controller.opener().open(folder, {.folder = live.scratch / "elsewhere"});
        }));
        QCOMPARE(live.controller.folder(), folder);
        VERIFY_CONTAINS(warnings.value(0).value(0).toString(), "elsewhere was not made");
    }
};

QTEST_MAIN(ControllerTest)
#include "controller_test.moc"
