#include "core/base/files.h"
#include "core/engine/train/make_trainer.h"
#include "core/record/safe_output.h"
#include "tests/core/session/steered_run.h"
#include "tests/support/errors.h"

#include <QTest>

using namespace thaw;
using namespace thaw::test;
namespace fs = std::filesystem;

class SafeOutputTest : public QObject {
    Q_OBJECT

    static QString refusal(const fs::path& file, const Paths& read) {
        return errorOf([&] { requireSafeOutput(file, read); });
    }

private slots:
    void aFileThatIsReadIsRefusedByAnyName() {
        const Scratch scratch;
        const fs::path table = scratch.write("data/t.csv", "a\n1\n");
        fs::create_symlink("data/t.csv", scratch / "soft.csv");
        fs::create_hard_link(table, scratch / "hard.csv");
        fs::create_directory_symlink("data", scratch / "folder");
        for (const char* name :
             {"data/t.csv", "data/../data/t.csv", "soft.csv", "hard.csv", "folder/t.csv"}) {
            VERIFY_CONTAINS(refusal(scratch / name, {table}), "never overwritten");
            VERIFY_CONTAINS(refusal(table, {scratch / name}), "never overwritten");
        }
        QCOMPARE(refusal(scratch.write("data/other.csv", ""), {table}), "no error");
    }

    void aDataFolderLosesAndGainsNoExample() {
        const Scratch scratch;
        const fs::path cat = scratch.write("pets [1]/cat/1.png", "");
        const fs::path dog = scratch.write("elsewhere/1.png", "");
        fs::create_directory_symlink("../elsewhere", scratch / "pets [1]/dog");
        fs::create_directory_symlink("..", scratch / "pets [1]/cat/loop");
        for (const fs::path& read : {scratch / "pets [1]", scratch / "pets [1]/*"}) {
            VERIFY_CONTAINS(refusal(cat, {read}), "from which the data is read");
            VERIFY_CONTAINS(refusal(dog, {read}), "from which the data is read");
            VERIFY_CONTAINS(refusal(scratch / "pets [1]/cat/losses.png", {read}), "an example");
            QCOMPARE(refusal(scratch / "pets [1]/metrics.csv", {read}), "no error");
            QCOMPARE(refusal(scratch.write("losses.png", ""), {read}), "no error");
        }
    }

    void noRunIsWrittenInto() {
        const Scratch scratch;
        Session::create(makeTrainer, steeredExperiment(), scratch / "r", kOneThread);
        fs::create_symlink("r/checkpoints/new.safetensors", scratch / "link.safetensors");
        fs::create_symlink("r/journal.jsonl", scratch / "link.csv");
        for (const char* name : {"r/experiment.toml", "link.safetensors", "link.csv"}) {
            VERIFY_CONTAINS(refusal(scratch / name, {}), "part of a run");
        }
        QCOMPARE(refusal(scratch.write("r/losses.png", ""), pathsReadByRun(scratch / "r")),
                 "no error");
    }

    void anExportSparesTheWeightsThatItsRunBeganWith() {
        const Scratch scratch;
        const fs::path start = scratch / "w.safetensors";
        Session::create(makeTrainer, steeredExperiment(), scratch / "a", kOneThread)
            ->sequencer()
            .writeWeights(start);
        const auto session =
            Session::create(makeTrainer, steeredExperiment({"model.weights=" + start.string()}),
                            scratch / "b", kOneThread);
        VERIFY_CONTAINS(errorOf([&] { exportWeights(makeTrainer, {scratch / "b"}, start); }),
                        "never overwritten");
        VERIFY_CONTAINS(errorOf([&] { exportCheckpoint(makeTrainer, {scratch / "b"}, start); }),
                        "never");
        VERIFY_CONTAINS(
            errorOf([&] { exportWeights(makeTrainer, {scratch / "b"}, scratch / "w.h5"); }),
            "ends in .safetensors");
    }

    void anExportedExperimentSparesItsNeighbour() {
        const Scratch scratch;
        Session::create(makeTrainer, steeredExperiment(), scratch / "a", kOneThread)->step();
        exportCheckpoint(makeTrainer, {scratch / "a"}, scratch / "c.safetensors");
        Session::fromCheckpoint(makeTrainer, scratch / "c.safetensors", scratch / "b");
        const fs::path neighbour = scratch.write("out.start.safetensors", "mine");
        exportExperiment(makeTrainer, {scratch / "b"}, scratch / "out.toml");
        QCOMPARE(bytesOf(neighbour), "mine");
        QCOMPARE(Session::create(makeTrainer, loadExperiment(scratch / "out.toml"), scratch / "c")
                     ->stepsDone(),
                 1);
    }

    void replacingAFileKeepsItsLinksAndItsMode() {
        const Scratch scratch;
        const fs::path file = scratch.write("kept/private.csv", "old");
        const fs::perms mode = fs::perms::owner_read | fs::perms::owner_write;
        permissions(file, mode);
        fs::create_symlink("kept/private.csv", scratch / "link.csv");
        fs::create_symlink("kept/new.csv", scratch / "dangling.csv");
        fs::create_symlink("loop.csv", scratch / "loop.csv");
        writeFile(scratch / "link.csv", "new");
        writeFile(scratch / "dangling.csv", "made");
        QVERIFY(is_symlink(scratch / "link.csv") && is_symlink(scratch / "dangling.csv"));
        QCOMPARE(bytesOf(file), "new");
        QCOMPARE(bytesOf(scratch / "kept/new.csv"), "made");
        QVERIFY(status(file).permissions() == mode);
        QVERIFY_THROWS_EXCEPTION(WriteError, writeFile(scratch / "loop.csv", ""));
    }
};

QTEST_GUILESS_MAIN(SafeOutputTest)
#include "safe_output_test.moc"
