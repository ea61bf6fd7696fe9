#include "core/engine/train/make_trainer.h"
#include "core/formats/npy.h"
#include "core/record/checkpoint.h"
#include "core/record/checkpoint_folder.h"
#include "core/session/run_view.h"
#include "tests/core/session/steered_run.h"
#include "tests/support/errors.h"
#include "tests/support/tensor_files.h"

#include <QTest>

using namespace thaw;
using namespace thaw::test;
namespace fs = std::filesystem;

class SessionTest : public QObject {
    Q_OBJECT

    Scratch m_shared;
    fs::path m_run = m_shared / "steered";
    std::vector<BackendState> m_states; ///< Of that run at each step, before its commands.
    std::vector<TensorMap> m_weights;

    static BackendState trainedFrom(const fs::path& experiment) {
        const Scratch scratch;
        const auto session =
            Session::create(makeTrainer, loadExperiment(experiment), scratch / "r", kOneThread);
        trainUnsteered(*session);
        return session->backend().state();
    }

    /// An experiment whose field "y" is the file "y.npy" in `scratch`.
    static Experiment withDataFile(const Scratch& scratch, float first) {
        Tensor y = Tensor::zeros({50, 2});
        y.values[0] = first;
        writeNpy(scratch / "y.npy", y);
        return steeredExperiment({"data.train.y=" + (scratch / "y.npy").string()});
    }

private slots:
    void initTestCase() {
        const auto session = Session::create(
            makeTrainer, steeredExperiment({"training.checkpoint_every=20"}), m_run, kOneThread);
        for (std::int64_t step = 0; step <= 100; ++step) {
            trainSteered(*session, step);
            m_states.push_back(session->backend().state());
            m_weights.push_back(session->backend().weights());
        }
    }

    void handCommandsComeAfterTheSchedules() {
        const Names expected{"0: Froze C.bias",
                             "10: Rotated A and B every 7 steps",
                             "10: Rotated A, B and C every 4 steps",
                             "25: Froze B",
                             "25: B looks \"done\"\nfor now",
                             "33: Edited the schedule",
                             "40: Reset the optimizer of C",
                             "40: Scaled the rate of A by 0.5",
                             "50: Thawed everything",
                             "60: Set the learning rate to 0.003"};
        QCOMPARE(journalOfRun(m_run), expected);
    }

    void aRefusedCommandLeavesNoTrace() {
        const Scratch scratch;
        const auto session =
            Session::create(makeTrainer, steeredExperiment(), scratch / "r", kOneThread);
        trainSteered(*session, 5);
        VERIFY_CONTAINS(errorOf([&] { session->apply(Command("freeze", Names{"D"})); }), "\"D\"");
        VERIFY_CONTAINS(errorOf([&] { session->apply(Command("learning_rate", qQNaN())); }),
                        "finite");
        VERIFY_CONTAINS(
            errorOf([&] { session->setSchedule({{4, Command("freeze", Names{"A"})}}); }), "past");
        VERIFY_CONTAINS(errorOf([&] { session->setStepLimit(4); }), "has done 5 steps");
        QCOMPARE(session->recordCount(), 1);
        QVERIFY(session->backend().state() == m_states[5]);
    }

    void aReplayGivesTheSameBits() {
        const Scratch scratch;
        QVERIFY(Session::replay(makeTrainer, m_run, scratch / "r")->backend().state() ==
                m_states[100]);
        QCOMPARE(csvOfRun(scratch / "r"), csvOfRun(m_run));
        QCOMPARE(journalOfRun(scratch / "r"), journalOfRun(m_run));
    }

    void aResumeEqualsNeverHavingStopped() {
        for (const std::int64_t stop : {0, 1, 10, 13, 25, 33, 39, 40, 50, 99}) {
            const Scratch scratch;
            auto session =
                Session::create(makeTrainer, steeredExperiment(), scratch / "closed", kOneThread);
            trainSteered(*session, stop);
            steerByHand(*session);
            crashedCopy(*session, scratch / "killed");
            session->saveCheckpoint();
            crashedCopy(*session, scratch / "saved");
            session.reset();
            for (const char* name : {"closed", "killed", "saved"}) {
                session = Session::resume(makeTrainer, scratch / name);
                QCOMPARE(session->stepsDone(), stop);
                QCOMPARE(session->takeWarnings(), Names{});
                session->step();
                trainSteered(*session, 100);
                session->close();
                QVERIFY2(session->backend().state() == m_states[100], name);
                QCOMPARE(csvOfRun(scratch / name), csvOfRun(m_run));
                QCOMPARE(journalOfRun(scratch / name), journalOfRun(m_run));
            }
        }
    }

    void aBranchWaitsBeforeTheCommandsOfItsStep() {
        const QByteArray journal = bytesOf(journalFile(m_run));
        for (const std::int64_t step : {0, 10, 25, 37, 40, 100}) {
            const Scratch scratch;
            const auto branch = Session::branch(makeTrainer, m_run, step, scratch / "b");
            QVERIFY(branch->backend().state() == m_states[static_cast<std::size_t>(step)]);
            QCOMPARE(summarizeRun(scratch / "b").parent->id, summarizeRun(m_run).id);
            trainSteered(*branch, 100);
            branch->close();
            QCOMPARE(csvOfRun(scratch / "b"), csvOfRun(m_run));
            QVERIFY(Session::replay(makeTrainer, scratch / "b", scratch / "r")->backend().state() ==
                    m_states[100]);
        }
        QCOMPARE(bytesOf(journalFile(m_run)), journal);
        VERIFY_CONTAINS(errorOf([&] { Session::branch(makeTrainer, m_run, 101, m_shared / "b"); }),
                        "no step 101");
        QVERIFY(!exists(m_shared / "b"));
    }

    void aBranchLeavesOutLaterHandCommands() {
        const Scratch scratch;
        const auto session =
            Session::create(makeTrainer, steeredExperiment(), scratch / "r", kOneThread);
        trainSteered(*session, 25);
        steerByHand(*session);
        session->close(); // Its only late checkpoint holds the freeze.
        const auto branch = Session::branch(makeTrainer, scratch / "r", 25, scratch / "b");
        QVERIFY(branch->backend().state() == m_states[25]);
        trainUnsteered(*branch);
        branch->flush();
        QCOMPARE(journalOfRun(scratch / "b").back(), "70: Set the learning rate to 0.003");
        QCOMPARE(journalOfRun(scratch / "b").size(), 5);
    }

    void exportsAreOfTheStepAskedFor() {
        const Scratch scratch;
        for (const std::int64_t step : {0, 25, 40, 47}) {
            const auto index = static_cast<std::size_t>(step);
            exportWeights(makeTrainer, {m_run, step}, scratch / "w.safetensors");
            QVERIFY(readSafetensors(scratch / "w.safetensors").tensors == m_weights[index]);
            exportCheckpoint(makeTrainer, {m_run, step}, scratch / "c.safetensors");
            QVERIFY(readCheckpoint(scratch / "c.safetensors").state.copy() == m_states[index]);
            exportExperiment(makeTrainer, {m_run, step}, scratch / "e.toml");
            QVERIFY(trainedFrom(scratch / "e.toml") == m_states[index]);
        }
        exportExperiment(makeTrainer, {m_run}, scratch / "e.toml");
        QVERIFY(trainedFrom(scratch / "e.toml") == m_states[100]);
        QVERIFY(!exists(scratch / "e.start.safetensors"));
        VERIFY_CONTAINS(
            errorOf([&] { exportExperiment(makeTrainer, {m_run}, experimentFile(m_run)); }),
            "part of a run");
    }

    void aLoneCheckpointGoesOnAsItsRunDid() {
        const Scratch scratch;
        exportCheckpoint(makeTrainer, {m_run, 37}, scratch / "c.safetensors");
        const auto session =
            Session::fromCheckpoint(makeTrainer, scratch / "c.safetensors", scratch / "r");
        fs::remove(scratch / "c.safetensors");
        trainSteered(*session, 100);
        session->close();
        QVERIFY(session->backend().state() == m_states[100]);
        QCOMPARE(summarizeRun(scratch / "r").firstStep, 37);
        QVERIFY(Session::replay(makeTrainer, scratch / "r", scratch / "p")->backend().state() ==
                m_states[100]);
        exportExperiment(makeTrainer, {scratch / "r"}, scratch / "e.toml");
        QVERIFY(trainedFrom(scratch / "e.toml") == m_states[100]);
    }

    void anExportedExperimentKeepsAdoptedAndLostWeights() {
        const Scratch scratch;
        writeWeights(scratch / "w.safetensors", streamsOf(m_weights[100]));
        const KeptWeights kept{m_weights[100]};
        const std::array sessions{
            Session::create(makeTrainer, steeredExperiment(), scratch / "a", kOneThread, &kept),
            Session::create(
                makeTrainer,
                steeredExperiment({"model.weights=" + (scratch / "w.safetensors").string()}),
                scratch / "b", kOneThread)};
        fs::remove(scratch / "w.safetensors");
        for (const auto& session : sessions) {
            QVERIFY(session->backend().weights() == m_weights[100]);
            trainSteered(*session, 30);
            session->close();
            fs::rename(session->folder(), scratch / "moved");
            exportExperiment(makeTrainer, {scratch / "moved"}, scratch / "e.toml");
            fs::remove_all(scratch / "moved");
            QVERIFY(trainedFrom(scratch / "e.toml") == session->backend().state());
        }
    }

    void aKeyChangedSinceACheckpointIsMeant() {
        const Scratch scratch;
        const auto first =
            Session::create(makeTrainer, steeredExperiment(), scratch / "a", kOneThread);
        first->apply(Command("loss_weight", Value::Table{{"error", 2}}));
        first->apply(Command("learning_rate", 0.5));
        const std::string from = "training.from_checkpoint=" + first->saveCheckpoint().string();
        const auto steeringWith = [&](const Names& changes) {
            return Sequencer::start(makeTrainer, steeredExperiment(changes), kOneThread)
                .backend()
                .steering();
        };
        QCOMPARE(steeringWith({from}).objectives[0].learningRate, 0.5);
        const Steering changed = steeringWith({from, "optimizer.learning_rate=0.25"});
        QCOMPARE(changed.objectives[0].learningRate, 0.25);
        QCOMPARE(changed.lossWeights[0], 2.0);
    }

    void aRateOfZeroIsTold() {
        Sequencer run = Sequencer::start(
            makeTrainer, steeredExperiment({"optimizer.cosine_steps=2"}), kOneThread);
        for (int step = 0; step < 3; ++step) {
            QVERIFY(run.backend().findings().empty());
            run.backend().step();
        }
        VERIFY_CONTAINS(run.backend().findings().at(0).message.c_str(), "nothing is updated");
    }

    void aSecondSessionCanOnlyFollow() {
        const Scratch scratch;
        const auto writer =
            Session::create(makeTrainer, steeredExperiment(), scratch / "r", kOneThread);
        QVERIFY(summarizeRun(scratch / "r").inUse);
        VERIFY_CONTAINS(errorOf([&] { Session::resume(makeTrainer, scratch / "r"); }), "in use");
        RunView follower(makeTrainer, scratch / "r");
        trainSteered(*writer, 25);
        writer->saveCheckpoint();
        steerByHand(*writer);
        QVERIFY(follower.refresh());
        QVERIFY(follower.sequencer().backend().state() == writer->backend().state());
        QVERIFY(!follower.refresh());
        writer->close();
        QVERIFY(!summarizeRun(scratch / "r").inUse);
    }

    void dataMayMoveButNotChange() {
        const Scratch scratch;
        Session::create(makeTrainer, withDataFile(scratch, 1), scratch / "r", kOneThread)->step();
        withDataFile(scratch, 1);
        fs::rename(scratch / "y.npy", scratch / "moved.npy");
        VERIFY_CONTAINS(errorOf([&] { Session::resume(makeTrainer, scratch / "r"); }),
                        "--data FIELD=PATH");
        QVERIFY(RunView(makeTrainer, scratch / "r").lacksData());
        QCOMPARE(exportWeights(makeTrainer, {scratch / "r"}, scratch / "w.safetensors").step, 1);
        withDataFile(scratch, 2);
        VERIFY_CONTAINS(errorOf([&] { Session::resume(makeTrainer, scratch / "r"); }),
                        "y.npy: field \"y\": the data has changed");
        Session::resume(makeTrainer, scratch / "r",
                        {.dataPaths = {"y=" + (scratch / "moved.npy").string()}});
        QCOMPARE(RunView(makeTrainer, scratch / "r").whyUntrainable(), "");
    }

    void aRunKeepsItsKernelsAndNotItsThreads() {
        const Scratch scratch;
        Session::create(makeTrainer, steeredExperiment(), scratch / "r", {{3, "baseline"}})->step();
        const auto session = Session::resume(makeTrainer, scratch / "r");
        QCOMPARE(session->backend().cpu().threads, defaultThreads());
        QCOMPARE(session->backend().cpu().kernels, "baseline");
        QCOMPARE(session->takeWarnings(), Names{});
        QCOMPARE(
            Session::replay(makeTrainer, scratch / "r", scratch / "p", kOneThread)->takeWarnings(),
            Names{});
    }

    void aChangeOfKernelsIsRecordedAndFollowed() {
        const std::string fastest = availableKernels().front();
        if (fastest == "baseline") {
            QSKIP("This processor runs only one build of the kernels.");
        }
        const Scratch scratch;
        const fs::path run = scratch / "r";
        const RunOptions other{{2, fastest}};
        auto session =
            Session::create(makeTrainer, steeredExperiment(), scratch / "first", {{1, "baseline"}});
        trainSteered(*session, 30);
        const BackendState at30 = session->backend().state();
        crashedCopy(*session, run);
        session = Session::resume(makeTrainer, run, other);
        QVERIFY(session->backend().state() == at30);
        VERIFY_CONTAINS(session->takeWarnings().at(0).c_str(), "the same change at step 30");
        session.reset();
        session = Session::resume(makeTrainer, run);
        QCOMPARE(session->takeWarnings(), Names{});
        QCOMPARE(session->backend().cpu().kernels, fastest);
        RunView follower(makeTrainer, run);
        trainSteered(*session, 60);
        const BackendState at60 = session->backend().state();
        trainSteered(*session, 100);
        session->close();
        QVERIFY(follower.refresh());

        const auto replay = Session::replay(makeTrainer, run, scratch / "replay");
        QCOMPARE(replay->takeWarnings(), Names{});
        QCOMPARE(replay->backend().cpu().kernels, fastest);
        QVERIFY(replay->backend().state() == session->backend().state());
        QCOMPARE(csvOfRun(scratch / "replay"), csvOfRun(run));
        QCOMPARE(Session::branch(makeTrainer, run, 20, scratch / "early")->backend().cpu().kernels,
                 "baseline");
        const auto late =
            Session::branch(makeTrainer, run, 60, scratch / "late", {{3, "baseline"}});
        QVERIFY(late->backend().state() == at60);
        trainSteered(*late, 100);
        late->close();
        QVERIFY(
            Session::replay(makeTrainer, scratch / "late", scratch / "again")->backend().state() ==
            late->backend().state());

        // A replay with settings of its own does not claim those of its original.
        const Names warnings =
            Session::replay(makeTrainer, run, scratch / "pinned", {{1, "baseline"}})
                ->takeWarnings();
        VERIFY_CONTAINS(warnings.at(0).c_str(), "may differ");
        QCOMPARE(Session::replay(makeTrainer, scratch / "pinned", scratch / "p")
                     ->backend()
                     .cpu()
                     .kernels,
                 "baseline");
        QCOMPARE(exportExperiment(makeTrainer, {run, 30}, scratch / "e.toml").warnings, Names{});
        QCOMPARE(exportExperiment(makeTrainer, {run}, scratch / "e.toml").warnings.size(), 1);
    }

    void aDivergedRunStaysBeforeTheStep() {
        const Scratch scratch;
        auto session = Session::create(makeTrainer, steeredExperiment(), scratch / "r", kOneThread);
        trainSteered(*session, 5);
        session->apply(Command("learning_rate", 1e30));
        session->apply(Command("rate_scale", Value::Table{{"*", 1e30}}));
        QVERIFY_THROWS_EXCEPTION(Divergence, session->step());
        session.reset();
        session = Session::resume(makeTrainer, scratch / "r");
        session->apply(Command("learning_rate", 0.01));
        session->apply(Command("rate_scale", Value::Table{{"*", 1}}));
        trainSteered(*session, 100);
        QVERIFY(session->backend().weights() == m_weights[100]);
    }

    void oldCheckpointsAreThinnedAndSavedOnesKept() {
        const Scratch scratch;
        const auto session =
            Session::create(makeTrainer, steeredExperiment({"training.checkpoint_every=2"}),
                            scratch / "r", kOneThread);
        trainSteered(*session, 3);
        const fs::path saved = session->saveCheckpoint();
        trainSteered(*session, 100);
        std::vector<CheckpointEntry> kept = listCheckpoints(scratch / "r");
        QCOMPARE(std::erase_if(kept, [](CheckpointEntry entry) { return entry.best; }), 1);
        QCOMPARE(kept.size(), kMostAutomaticCheckpoints + 1);
        QVERIFY(exists(saved) && kept.front().step == 0 && kept[kept.size() - 3].step == 96);
        for (std::size_t i = 1; i < kept.size(); ++i) {
            QVERIFY(kept[i].step - kept[i - 1].step <= 25);
        }
    }

    void runsAreListedRenamedAndNeverOverwritten() {
        const Scratch scratch;
        const fs::path first = freshRunFolder(scratch.path(), "../Two  branches!");
        QCOMPARE(first.string(), (scratch / "two-branches").string());
        Session::create(makeTrainer, steeredExperiment(), first, kOneThread)->step();
        const fs::path second = freshRunFolder(scratch.path(), "Two branches");
        QCOMPARE(second.filename().string(), "two-branches-2");
        QVERIFY(Session::create(makeTrainer, steeredExperiment(), second, kOneThread)
                    ->discardIfUntouched());
        QVERIFY(!Session::resume(makeTrainer, first)->discardIfUntouched());
        VERIFY_CONTAINS(errorOf([&] { Session::create(makeTrainer, steeredExperiment(), first); }),
                        "overwritten");
        scratch.write("other/file", "");
        renameRun(first, "Größer <b>");
        const std::vector<RunSummary> runs = listRuns(scratch.path());
        QCOMPARE(runs.size(), 1);
        QCOMPARE(runs[0].name, "Größer <b>");
        QCOMPARE(runs[0].stepsDone, 1);
    }
};

QTEST_GUILESS_MAIN(SessionTest)
#include "session_test.moc"
