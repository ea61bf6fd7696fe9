#include "tests/support/errors.h"
#include "tests/support/program.h"
#include "tests/ui/eventually.h"
#include "tests/ui/window/live_window.h"
#include "ui/kit/fields.h"
#include "ui/panels/trial/trial_window.h"
#include "ui/plots/markers.h"
#include "ui/window/export_menu.h"

#include <QComboBox>

using namespace thaw;
using namespace thaw::test;

class WindowRulesTest : public QObject {
    Q_OBJECT

    /// The model of a LiveRun trains without end.
    static bool trainsToAStop(LiveWindow& live) {
        live.controller.setPace(0);
        live.controller.setTraining(true);
        return waitUntil([&] { return live.controller.state().finished(); });
    }

private slots:
    void aRuleIsAddedWatchedAndFired() {
        LiveWindow live;
        QVERIFY(live.open());
        live.trigger("Schedule panel");
        live.click("Add");
        live.find<QComboBox>("when").setCurrentText("On a plateau");
        live.find<QComboBox>("kind").setCurrentText("Stop");
        live.retype(live.find<QLineEdit>("minChange"), "7");
        QVERIFY(!live.find<QAbstractButton>("accept").isEnabled());
        live.retype(live.find<QLineEdit>("minChange"), "1");
        live.retype(live.find<StepBox>("average"), "1");
        live.accept();
        for (int step = 0; step < 3; ++step) {
            live.controller.stepOnce();
            live.settle();
        }
        VERIFY_CONTAINS(live.find<QLabel>("watching").text(), "2 of 3 values without gain");
        QVERIFY(trainsToAStop(live));
        QCOMPARE(live.controller.state().stepsDone, 4);
        VERIFY_CONTAINS(live.story(), "Stopped the run, as objective/total went 3 values");
    }

    void thePresetThawsFromTheTopAndStops() {
        LiveWindow live;
        QVERIFY(live.open());
        live.trigger("Schedule panel");
        live.click("Presets");
        live.find<QComboBox>("preset").setCurrentText("Thaw from the top on each plateau");
        live.accept();
        live.settle();
        QVERIFY(trainsToAStop(live));
        const QString story = live.story();
        QVERIFY2(story.contains(QRegularExpression(
                     "Trained only head.*Thawed B.*, as.*by 0.4.*Thawed A.*by 0.16.*Stopped")),
                 qPrintable(story));
    }

    void aBestStepThatHasPassedIsMarkedAndOfferedFirst() {
        LiveWindow live;
        // The weight rises by 1 a step, past the validation's target.
        QVERIFY(live.open(R"(format = 1
            data = { train.y = { values = [[10]] }, validation.y = { values = [[3.2]] } }
            model.layers = [{ name = "p", type = "parameter", shape = [1] }, { name = "out", type = "subtract", input = ["y", "p"] }]
            loss = [{ name = "error", type = "mae", prediction = "out", target = 0 }]
            optimizer = { type = "sgd", learning_rate = 1 }
            training.validate_every = 1)"));
        auto& menu = *live.window.findChild<ExportMenu*>();
        const auto firstOffered = [&] {
            emit menu.aboutToShow();
            return menu.actions().front()->objectName();
        };
        QVERIFY(live.trainTo(3));
        QCOMPARE(firstOffered(), "Figure");
        QVERIFY(live.trainTo(8));
        QCOMPARE(firstOffered(), "Weights of the best step");

        RunSeries series(live.controller.folder());
        series.update(std::chrono::minutes(1));
        const std::vector<Marker> markers = markersOf({{0, &series}}, {0, 8}, 800);
        VERIFY_CONTAINS(markers.at(0).lines.join(';'), "Best validation/error, 0.2, at step 3");

        QVERIFY(live.changesRun([&] {
            live.trigger("Branch");
            live.click("best");
            live.accept();
        }));
        QCOMPARE(live.controller.state().stepsDone, 3);
    }

    void aTrialRanksAndItsWinnerIsAdopted() {
        LiveWindow live;
        QVERIFY(live.open());
        live.controller.send(Command("train_only", "head"));
        live.settle();
        live.trigger("What should I thaw?");
        live.retype(live.find<StepBox>("steps"), "20");
        live.accept();
        EVENTUALLY(live.window.findChild<TrialWindow*>() != nullptr);
        auto& shown = live.find<TrialWindow>();
        const TrialResult trial = shown.trial();
        QVERIFY(trial.rows.size() > 2 && trial.rows[0].command && trial.rows[0].gain.mean > 0);
        const std::filesystem::path runs = live.controller.opener().runsFolder();
        QCOMPARE(listRuns(runs).size(), 1);
        QCOMPARE(live.controller.state().stepsDone, 0);

        const Scratch scratch;
        shown.saveAsFigure(scratch / "trial.svg");
        live.click("keep");
        EVENTUALLY(live.controller.tasks().count() == 0);
        VERIFY_CONTAINS(bytesOf(scratch / "trial.svg"), "Gain over the control");
        QCOMPARE(listRuns(runs).size(), 2);
        live.click("adopt");
        QCOMPARE(live.journal().back().command, trial.rows[0].command);
    }
};

QTEST_MAIN(WindowRulesTest)
#include "window_rules_test.moc"
