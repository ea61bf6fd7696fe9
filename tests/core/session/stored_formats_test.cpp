#include "core/engine/train/inspection.h"
#include "core/engine/train/make_trainer.h"
#include "core/record/checkpoint.h"
#include "core/session/run_start.h"
#include "core/session/run_view.h"
#include "tests/core/session/steered_run.h"
#include "tests/support/errors.h"
#include "tests/support/paths.h"
#include "tests/support/tensor_files.h"

#include <QTest>

#include <cmath>

using namespace thaw;
using namespace thaw::test;
namespace fs = std::filesystem;

/// The files in format-1 were written by Thaw 1.0 and those in format-2 by 1.1. Every later version
/// must open them. Never make them again: a new format gets a folder of its own.
class StoredFormatsTest : public QObject {
    Q_OBJECT

    fs::path m_stored = sourceFolder() / "tests/core/session/format-1";
    fs::path m_second = sourceFolder() / "tests/core/session/format-2";

    /// Another build or processor may round otherwise.
    bool endsAsStored(Session& session, const fs::path& folder = {}) const {
        trainUnsteered(session);
        const auto near = [](float a, float b) { return std::abs(a - b) < 1e-4F; };
        return std::ranges::equal(
            session.backend().weights(),
            readSafetensors((folder.empty() ? m_stored : folder) / "at-40.safetensors").tensors,
            [&](const auto& got, const auto& stored) {
                return got.first == stored.first &&
                       std::ranges::equal(got.second.values, stored.second.values, near);
            });
    }

private slots:
    void aRunOpensAndResumes() {
        const Scratch scratch;
        fs::copy(m_stored / "run", scratch / "run", fs::copy_options::recursive);
        QCOMPARE(summarizeRun(scratch / "run").name, "Steered");
        QCOMPARE(csvOfRun(scratch / "run"), bytesOf(m_stored / "metrics.csv"));
        const Names journal{"0: Froze C.bias",
                            "10: Rotated A and B every 7 steps",
                            "10: Rotated A, B and C every 4 steps",
                            "12: Set the end to step 40",
                            "12: Scheduled for step 35: Thawed everything",
                            "25: Froze B",
                            "25: B looks \"done\"\nfor now",
                            "28: Reset the optimizer of C"};
        QCOMPARE(journalOfRun(scratch / "run"), journal);
        const auto session = Session::resume(makeTrainer, scratch / "run");
        QCOMPARE(session->takeWarnings(), Names{});
        QCOMPARE(session->stepsDone(), 30);
        QVERIFY(endsAsStored(*session));
        QVERIFY(bytesOf(scratch / "run/run.json").startsWith("{\"format\":3,"));
        QCOMPARE(readCheckpoint(session->saveCheckpoint()).format, 3);
    }

    void aRunReplaysAndBranches() {
        const Scratch scratch;
        QVERIFY(endsAsStored(*Session::replay(makeTrainer, m_stored / "run", scratch / "replay")));
        QVERIFY(
            endsAsStored(*Session::branch(makeTrainer, m_stored / "run", 27, scratch / "branch")));
    }

    void aMisreadRunGivesItsWeightsAndDoesNotTrainOn() {
        const Scratch scratch;
        const fs::path run = scratch / "run";
        fs::copy(m_stored / "softmax-twice", run, fs::copy_options::recursive);
        const char* cause = "read the experiment otherwise";
        VERIFY_CONTAINS(errorOf([&] { Session::resume(makeTrainer, run); }), cause);
        VERIFY_CONTAINS(errorOf([&] { Session::resume(makeTrainer, run); }),
                        "--to weights.safetensors");
        VERIFY_CONTAINS(errorOf([&] { Session::replay(makeTrainer, run, scratch / "again"); }),
                        cause);
        VERIFY_CONTAINS(errorOf([&] { Session::branch(makeTrainer, run, 2, scratch / "twig"); }),
                        cause);
        VERIFY_CONTAINS(RunView(makeTrainer, run).whyUntrainable().c_str(), cause);
        VERIFY_CONTAINS(csvOfRun(run), "\n3,1.022646,");
        // It was killed a step after its last checkpoint.
        const Exported weights = exportWeights(makeTrainer, {run}, scratch / "w.safetensors");
        QCOMPARE(weights.step, 2);
        VERIFY_CONTAINS(weights.warnings.at(0).c_str(), cause);
        exportCheckpoint(makeTrainer, {run, 0}, scratch / "c.safetensors");
        VERIFY_CONTAINS(errorOf([&] {
                            Session::fromCheckpoint(makeTrainer, scratch / "c.safetensors",
                                                    scratch / "on");
                        }),
                        cause);
    }

    void noCheckpointTrainsOnWithAnotherMeaning() {
        const Scratch scratch;
        for (const auto& [file, cause] :
             {std::pair(m_stored / "lone-batch-norm.safetensors", "one number a channel"),
              {m_second / "averaged-softmaxes.safetensors", "--to weights.safetensors"}}) {
            const fs::path& checkpoint = file;
            VERIFY_CONTAINS(errorOf([&] {
                                Session::fromCheckpoint(makeTrainer, checkpoint,
                                                        scratch / checkpoint.stem())
                                    ->step();
                            }),
                            cause);
            QCOMPARE(exportWeights(makeTrainer, {file}, scratch / "w.safetensors").step, 2);
        }
    }

    /// Each was read otherwise than a new experiment would be.
    void oldDataIsReadAsItWasOrRefused() {
        for (const fs::path data :
             {"index.csv", "waves.csv", "thousands.csv", "totals.csv", "times.csv", "turned.csv",
              "mixed", "deep", "splits", "short"}) {
            const Scratch scratch;
            const fs::path folder = m_stored / "data";
            const fs::path file = (folder / data).replace_extension(".safetensors");
            const bool turned = data == "turned.csv";
            RunOptions options{
                .dataPaths = {"x=" + (folder / (turned ? "all.csv" : data)).string()}};
            options.dataPaths.resize(turned ? 2 : 1, "validation.x=" + (folder / data).string());
            QCOMPARE(exportWeights(makeTrainer, {file}, scratch / "w.safetensors").step, 2);
            try {
                const auto session =
                    Session::fromCheckpoint(makeTrainer, file, scratch / "run", options);
                QCOMPARE(session->backend().fields()[0].hash, readCheckpoint(file).data[0].hash);
            } catch (const Error& error) {
                VERIFY_CONTAINS(error.what(), "export its weights");
            }
        }
    }

    void aRunOfFormat2OpensResumesReplaysAndBranches() {
        const Scratch scratch;
        const fs::path run = scratch / "run";
        fs::copy(m_second / "run", run, fs::copy_options::recursive);
        QCOMPARE(csvOfRun(run), bytesOf(m_second / "metrics.csv"));
        QCOMPARE(readRunStart(run, inspect).outline.variables.size(), 8);
        QCOMPARE(RunView(makeTrainer, run).report().state.stepsDone, 25);
        QCOMPARE(exportWeights(makeTrainer, {run, 12}, scratch / "w.safetensors").step, 12);
        const std::array sessions{Session::replay(makeTrainer, run, scratch / "replay"),
                                  Session::branch(makeTrainer, run, 15, scratch / "branch"),
                                  Session::resume(makeTrainer, run)};
        for (const auto& session : sessions) {
            session->setStepLimit(40);
            QVERIFY(endsAsStored(*session, m_second));
            QVERIFY(session->backend().steering().frozen[2]); // By the rule, which was watching.
        }
        QVERIFY(!anyIn(readRunStart(run).steering.frozen));
        QCOMPARE(readCheckpoint(checkpointFile(run, {40})).format, 3);
    }

    void aRunOfFormat2OpensWithoutItsCheckpointsOrTheEngine() {
        const Scratch scratch;
        for (const char* name : {"run", "script"}) {
            const fs::path run = scratch / name;
            fs::copy(m_second / name, run, fs::copy_options::recursive);
            const RunStart whole = readRunStart(run, inspect);
            QCOMPARE(readRunStart(run).outline.variables.size(), whole.outline.variables.size());
            const Report report = RunView(makeTrainer, run).report();
            fs::remove_all(checkpointFolder(run));
            RunView view(makeTrainer, run);
            QCOMPARE(namesIn(view.sequencer().backend().outline().variables),
                     namesIn(whole.outline.variables));
            QCOMPARE(view.report().state.stepsDone, report.state.stepsDone);
            QCOMPARE(view.report().state.schedule, report.state.schedule);
            QCOMPARE(view.report().status.steering.frozen, report.status.steering.frozen);
        }
    }

    void aScriptsRunOfFormat2OpensExportsAndGoesOn() {
        const Scratch scratch;
        const fs::path run = scratch / "run";
        fs::copy(m_second / "script", run, fs::copy_options::recursive);
        QCOMPARE(csvOfRun(run), bytesOf(m_second / "script.csv"));
        QCOMPARE(readRunStart(run).steering.frozen, (VariableSet{true, true, false, false}));
        QCOMPARE(RunView(nullptr, run).report().status.steering.objectives[0].learningRate, 0.02);
        const TensorMap weights = readSafetensors(m_second / "script.safetensors").tensors;
        for (int pass = 0; pass < 2; ++pass) {
            exportWeights(nullptr, {run}, scratch / "w.safetensors");
            QVERIFY(readSafetensors(scratch / "w.safetensors").tensors == weights);
            const auto session = Session::reopen(run);
            QCOMPARE(session->stepsDone(), 6);
            QCOMPARE(session->schedule().size(), 1);
            QCOMPARE(session->best().value().step, 4);
            QCOMPARE(readCheckpoint(session->saveCheckpoint()).format, 3);
        }
    }

    void aCheckpointGoesOnAlone() {
        const Scratch scratch;
        const fs::path file = m_stored / "run/checkpoints/step-000000000025-saved.safetensors";
        QVERIFY(endsAsStored(*Session::fromCheckpoint(makeTrainer, file, scratch / "run")));
    }
};

QTEST_GUILESS_MAIN(StoredFormatsTest)
#include "stored_formats_test.moc"
