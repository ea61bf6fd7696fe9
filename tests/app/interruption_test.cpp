#include "core/base/random.h"
#include "core/engine/train/make_trainer.h"
#include "core/record/checkpoint_folder.h"
#include "core/session/run_view.h"
#include "tests/core/session/steered_run.h"
#include "tests/support/errors.h"

#include <QTest>

#include <csignal>

using namespace thaw;
using namespace thaw::test;

/// Ends the thaw program in every way that a machine can, and resumes.
class InterruptionTest : public QObject {
    Q_OBJECT

    /// Without an end, and with commands and checkpoints so close that kills fall among them.
    static void writeBusyExperiment(const Scratch& scratch) {
        Value document = steeredExperiment({"training.checkpoint_every=150"}).document;
        document.find("training")->erase("steps");
        std::vector<ScheduleEntry> schedule;
        for (std::int64_t step = 0; step < 20000; step += 37) {
            schedule.push_back(
                {step, Command("reset_optimizer", Names{step % 2 == 0 ? "A" : "C"})});
        }
        document.set("schedule", toValue(schedule));
        scratch.write("e.toml", experimentText(document));
    }

    /// Starts or resumes the run, and waits until it has gone past `step`.
    static std::unique_ptr<QProcess> startPast(const Scratch& scratch, std::int64_t step) {
        const Words words = exists(scratch / "run")
                                ? Words{"resume", "run"}
                                : Words{"train", "e.toml", "--out", "run", "--threads", "1"};
        auto process = startProgram(thawProgram(), words, scratch.path());
        while (!process->waitForFinished(1) && process->state() == QProcess::Running) {
            if (exists(scratch / "run") && summarizeRun(scratch / "run").stepsDone > step) {
                break;
            }
        }
        return process;
    }

    static void verifyEqualsStraightRun(const Scratch& scratch) {
        const std::string steps = std::to_string(summarizeRun(scratch / "run").stepsDone + 200);
        VERIFY_STATUS(runThaw({"resume", "run", "--steps", steps}, scratch.path()), 0);
        VERIFY_STATUS(runThaw({"train", "e.toml", "--out", "straight", "--threads", "1", "--steps",
                               steps, "--set", "training.checkpoint_every=1e9"},
                              scratch.path()),
                      0);
        QVERIFY(RunView(makeTrainer, scratch / "run").sequencer().backend().state() ==
                RunView(makeTrainer, scratch / "straight").sequencer().backend().state());
        QCOMPARE(csvOfRun(scratch / "run"), csvOfRun(scratch / "straight"));
        Names journal = journalOfRun(scratch / "run");
        std::erase_if(journal, [](const auto& line) { return line.find("the end") != line.npos; });
        QCOMPARE(journal, journalOfRun(scratch / "straight"));
    }

private slots:
    void killsAtRandomMomentsLoseNothing() {
        for (std::uint64_t seed = 0; seed < 4; ++seed) {
            const Scratch scratch;
            writeBusyExperiment(scratch);
            const Random random(seed);
            for (std::uint64_t kill = 0; kill < 5; ++kill) {
                // Some fall while the run is being made or opened, and the others while it trains.
                const std::int64_t done =
                    exists(scratch / "run") ? summarizeRun(scratch / "run").stepsDone : 0;
                const auto process = startPast(scratch, kill % 2 == seed % 2 ? -1 : done);
                QThread::usleep(random.below(kill, 30'000));
                process->kill();
                VERIFY_STATUS(finish(*process), -1);
            }
            verifyEqualsStraightRun(scratch);
        }
    }

    void signalsSaveAndASecondWriterIsRefused() {
        const Scratch scratch;
        writeBusyExperiment(scratch);
        std::int64_t done = 0;
        for (const int number : {SIGINT, SIGTERM}) {
            const auto process = startPast(scratch, done);
            VERIFY_CONTAINS(errorOf([&] { Session::resume(makeTrainer, scratch / "run"); }),
                            "in use");
            QVERIFY(
                exportWeights(makeTrainer, {scratch / "run"}, scratch / "live.safetensors").step >
                done);
            kill(static_cast<pid_t>(process->processId()), number);
            const Outcome outcome = finish(*process);
            VERIFY_STATUS(outcome, 0);
            VERIFY_CONTAINS(outcome.output, "Stopped and saved");
            done = summarizeRun(scratch / "run").stepsDone;
            QCOMPARE(listCheckpoints(scratch / "run").back().step, done);
        }
        verifyEqualsStraightRun(scratch);
    }

    void aFullDiskStopsTheRunUntilThereIsRoom() {
        const Scratch scratch;
        writeBusyExperiment(scratch);
        const Outcome outcome = finish(
            *startProgram("bash", {"-c", "ulimit -f 100; thaw train e.toml --out run --threads 1"},
                          scratch.path()));
        VERIFY_STATUS(outcome, 1);
        VERIFY_CONTAINS(outcome.errors, "Once the disk has room");
        verifyEqualsStraightRun(scratch);
    }
};

QTEST_GUILESS_MAIN(InterruptionTest)
#include "interruption_test.moc"
