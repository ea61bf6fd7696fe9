#include "core/base/files.h"
#include "core/base/random.h"
#include "core/engine/train/make_trainer.h"
#include "core/record/checkpoint_folder.h"
#include "core/record/new_run.h"
#include "core/session/run_view.h"
#include "tests/core/session/steered_run.h"
#include "tests/support/errors.h"
#include "tests/support/size_cap.h"

#include <QTest>

#include <fstream>

using namespace thaw;
using namespace thaw::test;
namespace fs = std::filesystem;

namespace {

void flipBitOf(const fs::path& file, std::uint64_t bit) {
    std::string bytes = bytesOf(file).toStdString();
    bytes[bit / 8] = static_cast<char>(bytes[bit / 8] ^ (1 << (bit % 8)));
    std::ofstream(file, std::ios::binary) << bytes;
}

} // namespace

class DamagedRunTest : public QObject {
    Q_OBJECT

    Scratch m_shared;
    fs::path m_run = m_shared / "at-45"; ///< Closed after the last thing done by hand.
    BackendState m_final;
    QByteArray m_finalCsv;

    fs::path copyOfRun(const Scratch& scratch) const {
        fs::copy(m_run, scratch / "r", fs::copy_options::recursive);
        return scratch / "r";
    }

    /// Whatever was asked is either right to the bit, or refused with the damaged file's name.
    void verifyRightOrRefused(const Scratch& scratch, const fs::path& damaged) const {
        const auto verify = [&](bool mustWork, auto make) {
            bool right = false;
            const QString error = errorOf([&] {
                const std::unique_ptr<Session> session = make();
                trainUnsteered(*session);
                right = session->backend().state() == m_final;
            });
            QVERIFY2(right || (!mustWork && error.contains(damaged.filename().c_str())),
                     qPrintable(damaged.c_str() + (": " + error)));
        };
        verify(false,
               [&] { return Session::replay(makeTrainer, scratch / "r", scratch / "replay"); });
        verify(false,
               [&] { return Session::branch(makeTrainer, scratch / "r", 43, scratch / "branch"); });
        verify(damaged.filename() != "run.json",
               [&] { return Session::resume(makeTrainer, scratch / "r"); });
    }

private slots:
    void initTestCase() {
        const auto session =
            Session::create(makeTrainer, steeredExperiment({"training.checkpoint_every=30"}),
                            m_shared / "whole", kOneThread);
        trainSteered(*session, 100);
        session->close();
        m_final = session->backend().state();
        m_finalCsv = csvOfRun(m_shared / "whole");
        trainSteered(*Session::branch(makeTrainer, m_shared / "whole", 0, m_run), 45);
        for (const CheckpointEntry entry : listCheckpoints(m_run)) {
            if (entry.best) { // The tests count on the checkpoints of steps 0, 30 and 45.
                fs::remove(checkpointFile(m_run, entry));
            }
        }
    }

    void everyFileMayBeCutShortFlippedOrLost() {
        std::uint64_t seed = 0;
        for (const auto& entry : fs::recursive_directory_iterator(m_run)) {
            const std::uint64_t size = entry.is_regular_file() ? entry.file_size() : 0;
            for (int trial = 0; size > 0 && trial < 10; ++trial) {
                const Scratch scratch;
                const fs::path file = copyOfRun(scratch) / relative(entry.path(), m_run);
                const Random random(++seed);
                if (trial == 0) {
                    fs::remove(file);
                } else if (trial < 5) {
                    resize_file(file, trial == 1 ? 0 : random.below(0, size));
                } else {
                    flipBitOf(file, random.below(0, 8 * size));
                }
                verifyRightOrRefused(scratch, file);
            }
        }
        QCOMPARE(seed, 100);
    }

    void aDamagedCheckpointIsNamedAndTheOneBeforeUsed() {
        const Scratch scratch;
        const fs::path last = checkpointFile(copyOfRun(scratch), {45});
        flipBitOf(last, 8 * file_size(last) - 20);
        const auto session = Session::resume(makeTrainer, scratch / "r");
        VERIFY_CONTAINS(session->takeWarnings().at(0).c_str(),
                        "45.safetensors: is damaged: its checksum does not match its contents. The "
                        "checkpoint of step 30 is used");
        QCOMPARE(session->stepsDone(), 45);
        trainUnsteered(*session);
        session->close();
        QCOMPARE(csvOfRun(scratch / "r"), m_finalCsv);
    }

    void aTornLastRecordIsDropped() {
        const Scratch scratch;
        std::ofstream(journalFile(copyOfRun(scratch)), std::ios::app) << "{\"number\":8,\"st";
        const auto session = Session::resume(makeTrainer, scratch / "r");
        VERIFY_CONTAINS(session->takeWarnings().at(0).c_str(), "torn");
        trainUnsteered(*session);
        session->close();
        QCOMPARE(journalOfRun(scratch / "r"), journalOfRun(m_shared / "whole"));
    }

    void aLostCommandAfterTheCheckpointStopsAResume() {
        const Scratch scratch;
        const fs::path run = copyOfRun(scratch);
        fs::remove(checkpointFile(run, {45}));
        flipBitOf(journalFile(run),
                  8 * static_cast<std::uint64_t>(bytesOf(journalFile(run)).indexOf("reset_opt")));
        VERIFY_CONTAINS(errorOf([&] { Session::resume(makeTrainer, run); }),
                        "journal.jsonl:7: is damaged");
        VERIFY_CONTAINS(RunView(makeTrainer, run).whyUntrainable().c_str(), "journal");
        const auto branch = Session::branch(makeTrainer, run, 33, scratch / "b");
        trainSteered(*branch, 100);
        QVERIFY(branch->backend().state() == m_final);
    }

    void aJournalThatLostWholeLinesIsNamed() {
        const std::string whole = bytesOf(journalFile(m_run)).toStdString();
        const std::size_t lastLine = whole.rfind('\n', whole.size() - 2) + 1;
        for (const bool endIsLost : {false, true}) {
            for (const std::size_t kept : {lastLine, std::size_t{0}, std::string::npos}) {
                const Scratch scratch;
                const fs::path run = copyOfRun(scratch);
                fs::remove(checkpointFile(run, {45}));
                kept == std::string::npos ? void(fs::remove(journalFile(run)))
                                          : resize_file(journalFile(run), kept);
                if (endIsLost) {
                    fs::remove(journalEndFile(journalFile(run)));
                }
                const QByteArray recorded = csvOfRun(run);
                VERIFY_CONTAINS(errorOf([&] { trainedModel(makeTrainer, {run}); }),
                                "journal.jsonl");
                const QString error = errorOf([&] { Session::resume(makeTrainer, run); });
                VERIFY_CONTAINS(error, "journal.jsonl");
                if (!endIsLost) { // Else only the steps show it, and a view takes none.
                    VERIFY_CONTAINS(RunView(makeTrainer, run).whyUntrainable().c_str(), "journal");
                }
                QCOMPARE(csvOfRun(run), recorded);
                const int step = error.section("--step ", 1).section('"', 0, 0).toInt();
                QVERIFY(step >= 30);
                QVERIFY(trainedModel(makeTrainer, {run, step}).weights ==
                        trainedModel(makeTrainer, {m_run, step}).weights);
            }
        }
    }

    void aLostCommandThatNoRowShowsIsNamed() {
        const Scratch scratch;
        const auto session =
            Session::create(makeTrainer, steeredExperiment(), scratch / "live", kOneThread);
        trainSteered(*session, 5);
        session->flush();
        const std::uintmax_t bytes = file_size(journalFile(scratch / "live"));
        session->apply(Command("rate_scale", Value::Table{{"A", 0.5}}));
        session->step();
        resize_file(journalFile(crashedCopy(*session, scratch / "r")), bytes);
        VERIFY_CONTAINS(errorOf([&] { trainedModel(makeTrainer, {scratch / "r"}); }),
                        "from step 5 on");
    }

    void aFullDiskPausesTheRunAndLosesNothing() {
        const Scratch scratch;
        const auto session = Session::branch(makeTrainer, m_run, 25, scratch / "r");
        const BackendState before = session->backend().state();
        {
            const SizeCap cap(file_size(journalFile(scratch / "r")) + 10);
            QVERIFY_THROWS_EXCEPTION(WriteError, session->apply(Command("freeze", Names{"A"})));
        }
        QVERIFY(session->backend().state() == before);
        trainSteered(*session, 45);
        {
            const SizeCap cap(file_size(metricsFile(scratch / "r")) + 10);
            QVERIFY_THROWS_EXCEPTION(WriteError, trainUnsteered(*session));
            const std::int64_t paused = session->stepsDone();
            QVERIFY_THROWS_EXCEPTION(WriteError, session->step());
            QVERIFY_THROWS_EXCEPTION(WriteError, session->close());
            QCOMPARE(session->stepsDone(), paused);
        }
        trainUnsteered(*session);
        session->close();
        QVERIFY(session->backend().state() == m_final);
        QCOMPARE(csvOfRun(scratch / "r"), m_finalCsv);
        QCOMPARE(journalOfRun(scratch / "r"), journalOfRun(m_shared / "whole"));
    }

    void aKillWhileARunIsMadeBlocksNothing() {
        for (const bool folderWasThere : {false, true}) {
            const Scratch scratch;
            const fs::path run = scratch / "r";
            if (folderWasThere) {
                create_directory(run);
            }
            const Scratch kept;
            {
                const NewRun draft(run, readCheckpoint(checkpointFile(m_run, {45})), {});
                VERIFY_CONTAINS(
                    errorOf([&] { Session::create(makeTrainer, steeredExperiment(), run); }),
                    "in use");
                fs::copy(scratch.path(), kept.path(), fs::copy_options::recursive);
            }
            fs::copy(kept.path(), scratch.path(), fs::copy_options::recursive);
            VERIFY_CONTAINS(errorOf([&] { Session::resume(makeTrainer, run); }),
                            folderWasThere ? "holds no run yet" : "nothing there");
            Session::create(makeTrainer, steeredExperiment(), run, kOneThread);
            QCOMPARE(entriesOf(scratch.path()), std::vector{run});
            QCOMPARE(listCheckpoints(run).size(), 1);
            QVERIFY(std::ranges::all_of(entriesOf(run), [&](const fs::path& entry) {
                return std::ranges::count(runFiles(run), entry) == 1;
            }));
        }
    }

    void aRunThatLostItsManifestIsNotTakenForAnUnfinishedOne() {
        const Scratch scratch;
        fs::remove(manifestFile(copyOfRun(scratch)));
        VERIFY_CONTAINS(
            errorOf([&] { Session::create(makeTrainer, steeredExperiment(), scratch / "r"); }),
            "already exists");
    }

    void aRunThatCannotBeMadeLeavesNothing() {
        const Scratch scratch;
        {
            const SizeCap cap(2000);
            QVERIFY_THROWS_EXCEPTION(WriteError,
                                     Session::branch(makeTrainer, m_run, 5, scratch / "r"));
        }
        QVERIFY(fs::is_empty(scratch.path()));
    }
};

QTEST_GUILESS_MAIN(DamagedRunTest)
#include "damaged_run_test.moc"
