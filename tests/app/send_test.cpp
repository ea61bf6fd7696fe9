#include "core/base/random.h"
#include "core/formats/json.h"
#include "core/record/run_files.h"
#include "tests/core/session/steered_run.h"
#include "tests/support/errors.h"

using namespace thaw;
using namespace thaw::test;

/// Steers one thaw program from others.
class SendTest : public QObject {
    Q_OBJECT

    /// Starts or resumes a run without an end, and waits until it is locked.
    static std::unique_ptr<QProcess> startTraining(const Scratch& scratch) {
        scratch.write("e.toml", kSteeredExperiment);
        auto process =
            startProgram(thawProgram(),
                         exists(scratch / "run")
                             ? Words{"resume", "run"}
                             : Words{"train", "e.toml", "--out", "run", "--threads", "1", "--steps",
                                     "1e9", "--set", "training.checkpoint_every=500"},
                         scratch.path());
        while (!process->waitForFinished(1) && process->state() == QProcess::Running &&
               !(exists(scratch / "run") && summarizeRun(scratch / "run").inUse)) {
        }
        return process;
    }

    static Outcome send(const Scratch& scratch, const std::string& request) {
        return runThaw({"send", "run", request}, scratch.path());
    }

private slots:
    void theStatusOfALiveAndAKilledRunIsRead() {
        const Scratch scratch;
        const auto job = startTraining(scratch);
        VERIFY_STATUS(send(scratch, R"(train_only = ["C"])"), 0);
        VERIFY_STATUS(send(scratch, "pause"), 0);
        const std::int64_t step = summarizeRun(scratch / "run").stepsDone;
        const auto check = [&](bool training) {
            const Value status =
                parseJson(runThaw({"status", "run", "--json"}, scratch.path()).output.toStdString(),
                          "status");
            QCOMPARE(status.at("step").asInteger(), step);
            QCOMPARE(status.at("training").asBool(), training);
            QVERIFY(!status.at("frozen").asArray().empty());
            QVERIFY(step == 0 || status.at("row").find("loss/error") != nullptr);
            VERIFY_CONTAINS(runThaw({"status", "run"}, scratch.path()).output, "frozen");
        };
        check(true);
        job->kill();
        job->waitForFinished();
        check(false);
        remove(reportFile(scratch / "run"));
        check(false);
        VERIFY_STATUS(runThaw({"status", "e.toml"}, scratch.path()), 2);
    }

    void aJobIsPausedSteeredSavedAndStopped() {
        const Scratch scratch;
        const auto job = startTraining(scratch);
        const Outcome paused = send(scratch, "pause");
        VERIFY_STATUS(paused, 0);
        const std::string step = std::to_string(summarizeRun(scratch / "run").stepsDone);
        QCOMPARE(paused.output.toStdString(), "Paused at step " + step + ".\n");
        QCOMPARE(send(scratch, R"(freeze = ["*.bias"])").output.toStdString(),
                 "Froze *.bias at step " + step + ".\n");
        QCOMPARE(journalOfRun(scratch / "run").back(), step + ": Froze *.bias");
        VERIFY_CONTAINS(send(scratch, "save").output, "-saved.safetensors");
        for (const char* bad : {"freeze = 'D'", "freze = 'A'", "learning_rate = 1e39", "paws",
                                "at = 3, stop = true"}) {
            VERIFY_STATUS(send(scratch, bad), 2);
        }
        VERIFY_STATUS(send(scratch, "continue"), 0);
        VERIFY_STATUS(send(scratch, "stop = true"), 0);
        VERIFY_STATUS(finish(*job), 0);
        const Outcome late = send(scratch, "pause");
        VERIFY_STATUS(late, 2);
        VERIFY_CONTAINS(late.errors, "nobody is training");
        VERIFY_STATUS(runThaw({"replay", "run", "--out", "again"}, scratch.path()), 0);
        QCOMPARE(csvOfRun(scratch / "again"), csvOfRun(scratch / "run"));
    }

    void killedSendersAndTrainersLeaveOnceOrNever() {
        const Scratch scratch;
        std::map<std::string, int> statuses;
        for (std::uint64_t round = 0; round < 4; ++round) {
            const auto job = startTraining(scratch);
            std::map<std::string, std::unique_ptr<QProcess>> senders;
            for (std::uint64_t sender = 1; sender <= 8; ++sender) {
                const std::string seed = std::to_string(10 * round + sender);
                senders[seed] = startProgram(thawProgram(), {"send", "run", "reseed = " + seed},
                                             scratch.path());
            }
            const auto waited =
                std::next(senders.begin(), static_cast<int>(Random(round).below(0, 8)));
            waited->second->waitForFinished();
            senders.rbegin()->second->kill();
            job->kill();
            finish(*job);
            for (auto& [seed, sender] : senders) {
                sender->waitForFinished();
                statuses[seed] =
                    sender->exitStatus() == QProcess::NormalExit ? sender->exitCode() : -1;
            }
        }
        const auto job = startTraining(scratch);
        while (send(scratch, "stop = true").status != 0 && !job->waitForFinished(1)) {
        }
        VERIFY_STATUS(finish(*job), 0);
        const Names journal = journalOfRun(scratch / "run");
        for (const auto& [seed, status] : statuses) {
            const std::string ending = "the seed to " + seed;
            const auto times = std::ranges::count_if(
                journal, [&](const std::string& line) { return line.ends_with(ending); });
            QVERIFY2(status < 0 ? times <= 1 : times == (status == 0 ? 1 : 0), seed.c_str());
        }
    }
};

QTEST_GUILESS_MAIN(SendTest)
#include "send_test.moc"
