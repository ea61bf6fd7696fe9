#include "core/record/run_files.h"
#include "tests/core/session/steered_run.h"
#include "tests/support/errors.h"
#include "tests/support/paths.h"
#include "tests/support/size_cap.h"

using namespace thaw;
using namespace thaw::test;
namespace fs = std::filesystem;

namespace {

/// A script's run of six steps, with the layers "0" and "2". Its further steps compute nothing.
fs::path scriptsRun(const Scratch& scratch) {
    fs::copy(sourceFolder() / "tests/core/session/format-2/script", scratch / "run",
             fs::copy_options::recursive);
    return scratch / "run";
}

void stepTo(Session& session, std::int64_t step) {
    while (session.stepsDone() < step) {
        session.step();
    }
}

} // namespace

class ScriptFolderTest : public QObject {
    Q_OBJECT

private slots:
    void aRunGoesBackToItsTrainersStep_data() {
        QTest::addColumn<bool>("bookmarked");
        QTest::newRow("by a bookmark") << true;
        QTest::newRow("by the step alone") << false;
    }

    void aRunGoesBackToItsTrainersStep() {
        QFETCH(bool, bookmarked);
        const Scratch scratch;
        const fs::path run = scriptsRun(scratch);
        auto session = Session::reopen(run);
        session->apply(Turns{{{"0"}, {"2.bias"}}, 3, 0}.command());
        stepTo(*session, 8);
        const ReturnPoint point{8, bookmarked ? session->bookmark() : ""};
        const Steering then = session->backend().steering();
        stepTo(*session, 11);
        session->apply(Command("unfreeze", "2.weight"));
        session->applyOwn(Command("learning_rate", 0.5));
        const std::string saved = session->saveCheckpoint();
        stepTo(*session, 12);
        session->apply(Command("stop", true));
        for (int attempt = 0; attempt < 2; ++attempt) {
            session->close();
            session = Session::reopen(run, point);
            QCOMPARE(session->stepsDone(), 8);
            QVERIFY(session->backend().steering() == then);
            QCOMPARE(lastMetricsStep(run), 8);
            QCOMPARE(listCheckpoints(run).back().step, 6);
            stepTo(*session, 13);
            const Names journal = journalOfRun((session->flush(), run));
            QCOMPARE(Names(journal.end() - 2, journal.end()),
                     (Names{"9: Froze 2", "11: Thawed 2.weight"}));
            QVERIFY(!session->finished());
        }
        const std::string kept = saved.substr(0, saved.rfind('.')) + "-abandoned.safetensors";
        QCOMPARE(readCheckpoint(kept).state.stepsDone, 11);
    }

    void aTrainerThatBeginsAgainLeavesTheLastWeights() {
        const Scratch scratch;
        const fs::path run = scriptsRun(scratch);
        const std::int64_t last = listCheckpoints(run).back().step;
        fs::path kept = checkpointFile(run, {last, true}).replace_extension();
        Session::reopen(run, {0})->close();
        QCOMPARE(listCheckpoints(run).back().step, 0);
        QCOMPARE(readCheckpoint(kept += "-abandoned.safetensors").state.stepsDone, last);
    }

    void aRefusedReturnChangesNothing() {
        const Scratch scratch;
        const fs::path run = scriptsRun(scratch);
        const Names journal = journalOfRun(run);
        VERIFY_CONTAINS(errorOf([&] {
                            Session::reopen(run, {1},
                                            [](Sequencer&) { fail({}, "another model"); });
                        }),
                        "another model");
        QCOMPARE(journalOfRun(run), journal);
        QCOMPARE(listCheckpoints(run).size(), 3);
        QCOMPARE(lastMetricsStep(run), 6);
    }

    void aFullDiskEndsNothingAndLosesNothing() {
        const Scratch scratch;
        const fs::path run = scriptsRun(scratch);
        const auto session = Session::reopen(run);
        session->setPolicy({.seconds = 0, .patient = true});
        {
            const SizeCap full(1);
            stepTo(*session, 5000);
            session->apply(Command("freeze", "0"));
            QVERIFY_THROWS_EXCEPTION(WriteError, session->saveCheckpoint());
            QVERIFY_THROWS_EXCEPTION(WriteError, session->addNote("from afar", "a request"));
            stepTo(*session, 5001);
        }
        const Names warnings = session->takeWarnings();
        QCOMPARE(warnings.size(), 1);
        VERIFY_CONTAINS(warnings[0].c_str(), "Training goes on");
        session->writeDueCheckpoints();
        VERIFY_CONTAINS(session->takeWarnings().at(0).c_str(), "saved at step 5,001");
        QCOMPARE(journalOfRun(run).back(), "5000: Froze 0");
        QCOMPARE(csvOfRun(run).count('\n'), 5002);

        stepTo(*session, 5002);
        session->setPolicy({.timed = false, .patient = true});
        stepTo(*session, 5003);
        {
            const SizeCap full(1);
            session->close();
        }
        VERIFY_CONTAINS(session->takeWarnings().at(0).c_str(), "is that of step 5,002");
    }

    void checkpointsComeWhenThePolicySays() {
        const Scratch scratch;
        const auto session = Session::reopen(scriptsRun(scratch));
        session->setPolicy({.seconds = 0});
        stepTo(*session, 7);
        QCOMPARE(session->lastCheckpointStep(), 7);
        session->setPolicy({.timed = false, .seconds = 0});
        stepTo(*session, 8);
        QVERIFY(!session->checkpointDue());
        session->setPolicy({.seconds = 0, .onCall = true});
        stepTo(*session, 9);
        QCOMPARE(session->lastCheckpointStep(), 7);
        QVERIFY(session->checkpointDue());
        session->writeDueCheckpoints();
        QCOMPARE(session->lastCheckpointStep(), 9);
    }
};

QTEST_APPLESS_MAIN(ScriptFolderTest)
#include "script_folder_test.moc"
