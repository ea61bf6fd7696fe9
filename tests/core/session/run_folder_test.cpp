#include "core/engine/train/inspection.h"
#include "core/engine/train/make_trainer.h"
#include "core/formats/safetensors.h"
#include "core/record/run_files.h"
#include "core/session/run_start.h"
#include "core/session/run_view.h"
#include "core/session/trial/trial.h"
#include "core/steer/outline_value.h"
#include "tests/core/session/steered_run.h"
#include "tests/support/errors.h"

#include <sys/stat.h>

using namespace thaw;
using namespace thaw::test;
namespace fs = std::filesystem;

namespace {

/// What the group and others may do with a file, or with anything in a folder.
int openBitsOf(const fs::path& path) {
    int bits = static_cast<int>(status(path).permissions()) & 077;
    for (const fs::path& entry : entriesOf(path)) {
        bits |= openBitsOf(entry);
    }
    return bits;
}

Experiment experimentOnATable(const Scratch& scratch) {
    scratch.write("data/t.csv", "a,who\n1,ill\n2,well\n3,ill\n");
    return loadExperiment(scratch.write("e.toml", R"(
        data.train.x = { file = "data/t.csv" }
        model.layers = [{ name = "fit", type = "dense", units = 1, input = "x" }]
        loss = [{ name = "error", type = "mse", prediction = "fit", target = 0 }]
        training = { steps = 4, checkpoint_every = 2 })"));
}

} // namespace

class RunFolderTest : public QObject {
    Q_OBJECT

private slots:
    void initTestCase() { umask(022); }

    void aRunIsNoMoreReadableThanItsData_data() {
        QTest::addColumn<int>("file");
        QTest::addColumn<int>("folder");
        QTest::addColumn<int>("open");
        QTest::newRow("public") << 0644 << 0755 << 055;
        QTest::newRow("private") << 0600 << 0755 << 0;
        QTest::newRow("for a group") << 0640 << 0755 << 050;
        QTest::newRow("in a private folder") << 0644 << 0700 << 0;
    }

    void aRunIsNoMoreReadableThanItsData() {
        QFETCH(int, file);
        QFETCH(int, folder);
        QFETCH(int, open);
        const Scratch scratch;
        const Experiment experiment = experimentOnATable(scratch);
        chmod((scratch / "data/t.csv").c_str(), file);
        chmod((scratch / "data").c_str(), folder);
        makeFolders(scratch / "run");
        const auto session = Session::create(makeTrainer, experiment, scratch / "run", kOneThread);
        trainUnsteered(*session);
        session->saveCheckpoint();
        session->close();
        Session::branch(makeTrainer, scratch / "run", 3, scratch / "branch");
        Session::replay(makeTrainer, scratch / "run", scratch / "replay");
        for (const char* run : {"run", "branch", "replay"}) {
            QCOMPARE(openBitsOf(scratch / run), open);
        }
        runTrial(makeTrainer,
                 {{scratch / "run"}, scratch / "trial", {2, 1, {"learning_rate = 1"}}});
        QCOMPARE(static_cast<int>(fs::status(scratch / "trial").permissions()) & 077, open);
        fs::remove(scratch / "data/t.csv");
        scratch.write("c.safetensors", "an earlier export, which all may read");
        exportCheckpoint(makeTrainer, {scratch / "run"}, scratch / "c.safetensors");
        exportWeights(makeTrainer, {scratch / "run"}, scratch / "w.safetensors");
        QCOMPARE(openBitsOf(scratch / "c.safetensors"), open & 044);
        QCOMPARE(openBitsOf(scratch / "w.safetensors"), open & 044);
    }

    void aRunThatFinishesSavesItsLastStep() {
        const Scratch scratch;
        const auto session =
            Session::create(makeTrainer, steeredExperiment({"training.steps=13"}), scratch / "run");
        trainUnsteered(*session);
        QCOMPARE(listCheckpoints(scratch / "run").back(), CheckpointEntry{13});
        session->setStepLimit(std::nullopt);
        trainSteered(*session, 17);
        session->apply(Command("stop", true));
        QCOMPARE(listCheckpoints(scratch / "run").back(), CheckpointEntry{17});
    }

    void aRunStoresItsOutlineAndFirstSteering() {
        const Scratch scratch;
        const auto first = Session::create(makeTrainer, steeredExperiment(), scratch / "first");
        first->apply(Command("loss_weight", Value::Table{{"error", 1000}}));
        const Steering weighted = first->backend().steering();
        const auto second =
            Session::fromCheckpoint(makeTrainer, first->saveCheckpoint(), scratch / "second");
        trainSteered(*second, 30);
        second->close();
        for (int pass = 0; pass < 2; ++pass) {
            const RunStart start = readRunStart(scratch / "second", pass == 0 ? nullptr : inspect);
            QVERIFY(toValue(start.outline) == toValue(second->backend().outline()));
            QVERIFY(start.steering == weighted);
            fs::remove(outlineFile(scratch / "second"));
        }
        QCOMPARE(readRunStart(scratch / "second").outline.submodels, (Names{"A", "B", "C"}));
    }

    void aRunOpensWithoutItsCheckpointsOrTheEngine() {
        const Scratch scratch;
        const fs::path run = scratch / "run";
        const auto session = Session::create(makeTrainer, steeredExperiment(), run);
        trainSteered(*session, 30);
        session->close();
        QVERIFY(RunView(nullptr, run).sequencer().backend().weights() ==
                session->backend().weights());
        fs::remove_all(checkpointFolder(run));
        fs::remove(reportFile(run));
        RunView view(makeTrainer, run);
        const Report report = view.report();
        QCOMPARE(report.state.stepsDone, 30);
        QCOMPARE(report.state.stepLimit, 100);
        QCOMPARE(report.state.schedule, session->schedule());
        QCOMPARE(report.status.steering.frozen, session->backend().steering().frozen);
        QCOMPARE(report.status.losses.at(0).value, session->backend().row()[0]);
        QVERIFY(!view.sequencer().backend().abilities().weights);
        VERIFY_CONTAINS(view.whyUntrainable().c_str(), "no intact checkpoint");
        VERIFY_CONTAINS(errorOf([&] { Session::resume(makeTrainer, run); }),
                        "no intact checkpoint");
    }
};

QTEST_APPLESS_MAIN(RunFolderTest)
#include "run_folder_test.moc"
