#include "tests/support/errors.h"
#include "tests/ui/window/live_window.h"
#include "ui/kit/fields.h"
#include "ui/kit/theme.h"
#include "ui/models/loss_model.h"
#include "ui/plots/plots_widget.h"

#include <QComboBox>
#include <QListWidget>

using namespace thaw;
using namespace thaw::test;

namespace {

/// The weights of a layer at a step, as the run's folder tells them.
TensorMap recordedWeights(LiveRun& live, std::int64_t step, const std::string& layer) {
    const auto folder = freshRunFolder(live.scratch / "checks", "check");
    return Session::branch(makeTrainer, live.controller.folder(), step, folder)
        ->backend()
        .weights(layer);
}

} // namespace

class WindowSteeringTest : public QObject {
    Q_OBJECT

private slots:
    void initTestCase() { applyTheme(Appearance::Light); }

    void aClickFreezesALayerOfALiveRun() {
        LiveWindow live;
        QVERIFY(live.open());
        live.controller.setPace(2000);
        live.click("Train");
        QVERIFY(live.passes(20));

        live.clickLayer("A.second", LayerModel::Frozen);
        const TensorMap held = live.weights("A.second");
        const TensorMap below = live.weights("A.first");
        const TensorMap above = live.weights("head");
        QVERIFY(live.passes(50));
        QVERIFY(live.weights("A.second") == held);
        QVERIFY(live.weights("A.first") != below);
        QVERIFY(live.weights("head") != above);

        live.clickLayer("A.second", LayerModel::Frozen);
        QVERIFY(live.passes(20));
        QVERIFY(live.weights("A.second") != held);
        QVERIFY(live.controller.isTraining());
        live.click("Train");

        const std::vector<JournalRecord> journal = live.journal();
        QCOMPARE(live.story(), "Froze A.second; Thawed A.second");
        const std::int64_t frozenAt = journal[0].step;
        const std::int64_t thawedAt = journal[1].step;
        QVERIFY(recordedWeights(live, frozenAt - 1, "A.second") != held);
        QVERIFY(recordedWeights(live, frozenAt, "A.second") == held);
        QVERIFY(recordedWeights(live, thawedAt, "A.second") == held);
        QVERIFY(recordedWeights(live, thawedAt + 1, "A.second") != held);
    }

    void aHandSteeredRunReplaysBitForBit() {
        LiveWindow live;
        QVERIFY(live.open());
        live.controller.setPace(2000);
        live.press(Qt::Key_F5);
        auto& losses = live.find<RowView>("losses");
        const std::vector<std::function<void()>> gestures{
            [&] { live.clickLayer("B", LayerModel::Frozen); },
            [&] { live.click("rotate"); },
            [&] { live.click(losses, losses.model()->index(1, LossModel::On)); },
            [&] {
                live.retype(live.find<QLineEdit>("rate"), "3e-3");
                live.press(Qt::Key_Return);
            },
            [&] {
                live.retype(live.find<StepBox>("turn"), "2");
                live.press(Qt::Key_Return);
            },
            [&] {
                live.click(losses, losses.model()->index(0, LossModel::Weight));
                live.retype(*losses.findChild<QLineEdit*>(), "0.5");
                live.press(Qt::Key_Return);
            },
            [&] { live.click("rotate"); },
            [&] { live.trigger("Unfreeze all"); }};
        for (const auto& gesture : gestures) {
            QVERIFY(live.passes(7));
            gesture();
        }
        QVERIFY(live.passes(7));
        live.press(Qt::Key_F5);
        live.click("Step");
        QCOMPARE(live.journal().size(), gestures.size());

        const auto replayed =
            Session::replay(makeTrainer, live.controller.folder(), live.scratch / "again");
        QVERIFY(replayed->backend().state() ==
                readCheckpoint(live.ask({Request::Kind::Save}).file).state.copy());
    }

    void theKeysOfTheContractWork() {
        LiveWindow live;
        QVERIFY(live.open());
        QCOMPARE(live.window.windowTitle(), QString("Steerable — Thaw"));
        QCOMPARE(QApplication::focusWidget(), &live.find<LayerView>());
        live.press(Qt::Key_Space);
        QCOMPARE(live.story(), "Froze A");
        live.press(Qt::Key_F5);
        QVERIFY(live.passes(5));
        live.press(Qt::Key_F5);
        live.press(Qt::Key_S, Qt::ControlModifier);
        live.settle();
        QCOMPARE(live.controller.state().savedStep, live.controller.state().stepsDone);

        live.press(Qt::Key_F5);
        QVERIFY(live.passes(5));
        const auto folder = live.controller.folder();
        live.press(Qt::Key_Q, Qt::ControlModifier);
        QVERIFY(waitUntil([&] { return !live.window.isVisible(); }));
        const std::int64_t last = summarizeRun(folder).stepsDone;
        QCOMPARE(Session::resume(makeTrainer, folder)->lastCheckpointStep(), last);
    }

    void trainingPressedWhileARunOpensIsMeantForThatRun() {
        LiveWindow live;
        QVERIFY(live.open() && live.trainTo(3));
        const auto first = live.controller.folder();
        QVERIFY(live.changesRun([&] {
            live.controller.opener().open(live.scratch.write("next.toml", kSteerable));
            live.trigger("Train");
        }));
        QVERIFY(live.controller.isTraining());
        QCOMPARE(summarizeRun(first).stepsDone, 3);
    }

    void theDialogsOfTheMenusTakeKeys() {
        LiveWindow live;
        QVERIFY(live.open());
        const auto answer = [&](const char* action, const char* text) {
            live.trigger(action);
            QWidget* field = live.find<QDialog>().focusWidget();
            QTest::keyClicks(field, text);
            QTest::keyClick(field, Qt::Key_Return);
            live.activate();
        };
        live.clickLayer("A.first", LayerModel::Name);
        answer("Rate scale", "0.1");
        QCOMPARE(live.journal().back().command,
                 Command("rate_scale", Value::Table{{"A.first", 0.1}}));
        VERIFY_CONTAINS(live.find<LayerView>()
                            .layers()
                            .find("A", LayerModel::State)
                            .data(Qt::ToolTipRole)
                            .toString(),
                        "scaled by 0.1");
        live.press(Qt::Key_G, Qt::ControlModifier);
        QVERIFY(live.find<PlotsWidget>().isLayerPlotted("A.first"));

        QVERIFY(live.trainTo(20));
        answer("Last step", "35");
        live.settle();
        QCOMPARE(live.controller.state().stepLimit, 35);
        // A step that has passed gives the nearest that has not.
        answer("Last step", "5");
        live.settle();
        QCOMPARE(live.controller.state().stepLimit, 20);
        QVERIFY(live.changesRun([&] { answer("Branch", "12"); }));
        QCOMPARE(live.controller.state().stepsDone, 12);
    }

    void severalRowsAreOneCommandThatCanBeUndone() {
        LiveWindow live;
        QVERIFY(live.open());
        live.clickLayer("head", LayerModel::Name);
        live.clickLayer("A.first", LayerModel::Name, Qt::ControlModifier);
        live.clickLayer("head", LayerModel::Frozen);
        live.press(Qt::Key_T, Qt::ControlModifier);
        live.press(Qt::Key_Z, Qt::ControlModifier);
        QCOMPARE(live.journal()[0].command, Command("freeze", Names{"A.first", "head"}));
        QCOMPARE(live.journal()[1].command, Command("train_only", Names{"A.first", "head"}));
        const auto& frozen = live.controller.status().steering.frozen;
        QVERIFY(frozen.front() && !frozen[2] && frozen.back());
        live.press(Qt::Key_Z, Qt::ControlModifier | Qt::ShiftModifier);
        QVERIFY(!live.controller.status().steering.frozen.front());
    }

    void theFilterNarrowsTheTree() {
        LiveWindow live;
        QVERIFY(live.open());
        live.press(Qt::Key_F, Qt::ControlModifier);
        QTest::keyClicks(QApplication::focusWidget(), "SECOND");
        auto& tree = live.find<LayerView>();
        const auto shown = [&](const char* name) {
            return !tree.visualRect(tree.layers().find(name)).isEmpty();
        };
        QVERIFY(shown("A") && shown("A.second") && !shown("A.first") && !shown("head"));
        live.retype(live.find<QLineEdit>("filter"), "dropout");
        QVERIFY(shown("noisy") && !shown("A"));
        live.retype(live.find<QLineEdit>("filter"), "bias");
        QVERIFY(shown("A.first.bias"));
        live.find<QLineEdit>("filter").clear();
        QVERIFY(shown("A.first") && !shown("A.first.bias"));
    }

    void aDeepModelOpensWithItsHeadInSightOnASmallScreen() {
        std::string layers;
        for (int index = 0; index < 24; ++index) {
            layers += fmt::format(R"({{ name = "B.block{}.layer{}", type = "dense", units = 4 }},)",
                                  index / 2, index % 2);
        }
        LiveWindow live;
        live.window.resize(1366, 700);
        QVERIFY(
            live.open(steerableWith(R"({ name = "B.out", type = "dense", units = 4 },)", layers)));
        const auto& tree = live.find<LayerView>();
        QVERIFY(tree.viewport()->rect().contains(tree.visualRect(tree.layers().find("head"))));
        QCOMPARE(live.window.size(), QSize(1366, 700));
    }

    void nothingMovesUnderThePointer() {
        std::string layers;
        for (int index = 0; index < 12; ++index) {
            layers += fmt::format(R"({{ name = "B.{}", type = "dense", units = 4 }},)", index);
        }
        LiveWindow live;
        QVERIFY(
            live.open(steerableWith(R"({ name = "B.out", type = "dense", units = 4 },)", layers)));
        auto& tree = live.find<LayerView>();
        const auto placeOf = [&](const char* name) {
            QCoreApplication::processEvents();
            return tree.mapTo(
                &live.window,
                tree.visualRect(tree.layers().find(name, LayerModel::Frozen)).center());
        };
        tree.expand(tree.layers().find("B"));
        live.clickLayer("B.0", LayerModel::Name);
        live.clickLayer("B.3", LayerModel::Name, Qt::ShiftModifier);
        const QPoint before = placeOf("B.4");
        QTest::mouseMove(live.window.windowHandle(), before);
        live.clickLayer("B.3", LayerModel::Frozen);
        emit live.controller.warned("A banner");
        QCOMPARE(live.story(), "Froze B.{0..3}");
        QVERIFY(live.find<Banner>().isVisible());
        QCOMPARE(placeOf("B.4"), before);
        QCOMPARE(tree.layers().find("B", LayerModel::State).data(), "8 of 12 train");

        QTest::mouseMove(live.window.windowHandle(),
                         live.window.rect().bottomRight() - QPoint(9, 9));
        QVERIFY(waitUntil([&] { return tree.layers().rowCount(tree.layers().find("B")) == 2; }));
        QCOMPARE(tree.currentIndex().data(), "0 to 3");
        live.clickLayer("B.{0..3}", LayerModel::Frozen);
        QCOMPARE(live.story(), "Froze B.{0..3}; Thawed B.{0..3}");
    }

    void undoWorksRightAfterARateIsEntered() {
        LiveWindow live;
        QVERIFY(live.open());
        live.retype(live.find<QLineEdit>("rate"), "0.5");
        live.press(Qt::Key_Return);
        live.press(Qt::Key_Z, Qt::ControlModifier);
        QCOMPARE(live.journal().size(), 2);
        QCOMPARE(live.controller.status().steering.objectives[0].learningRate, 0.01);
    }

    void offersTheLastRun() {
        LiveWindow live;
        QVERIFY(live.open() && live.trainTo(7) && live.openExample("argmax-cut"));
        live.window.offerLastRun();
        QVERIFY(waitUntil([&] { return live.window.findChild<QAbstractButton*>("Open it"); }));
        QVERIFY(live.changesRun([&] { live.click("Open it"); }));
        QCOMPARE(live.controller.state().stepsDone, 7);
    }

    void theFilterFreezesAllThatItFinds() {
        LiveWindow live;
        QVERIFY(live.open());
        live.retype(live.find<QLineEdit>("filter"), "A.*.bias");
        live.click("Train only these");
        QCOMPARE(live.journal().back().command,
                 Command("train_only", Names{"A.first.bias", "A.second.bias"}));
        live.retype(live.find<QLineEdit>("filter"), "second");
        live.click("Freeze");
        QCOMPARE(live.journal().back().command, Command("freeze", Names{"A.second"}));
    }

    void oneClickMendsACut() {
        LiveWindow live;
        QVERIFY(live.openExample("argmax-cut"));
        VERIFY_CONTAINS(live.find<Banner>().message(), "A.choice");
        live.click("Use straight-through");
        QCOMPARE(live.journal().back().command,
                 Command("gradient", Value::Table{{"A.choice", "straight_through"}}));
        QVERIFY(live.controller.status().findings.empty());
    }

    void theScheduleIsEditedInDialogs() {
        LiveWindow live;
        QVERIFY(live.open());
        const auto& schedule = live.controller.state().schedule;
        live.trigger("Schedule panel");
        live.click("Add");
        live.retype(live.find<StepBox>("step"), "40");
        auto& names = live.find<QListWidget>("names");
        names.setCurrentRow(1);
        QTest::keyClick(&names, Qt::Key_Space);
        live.accept();
        live.settle();
        QCOMPARE(schedule, (std::vector<ScheduleEntry>{{40, Command("freeze", Names{"A"})}}));

        auto& list = live.find<RowView>("schedule");
        live.click(list, list.model()->index(0, 1));
        live.click("Edit");
        QTest::keyClick(&live.find<QComboBox>("kind"), Qt::Key_Down);
        live.accept();
        live.settle();
        QCOMPARE(schedule, (std::vector<ScheduleEntry>{{40, Command("unfreeze", Names{"A"})}}));
        live.click(list, list.model()->index(0, 1));
        live.click("Remove");

        live.click("Presets");
        live.find<QComboBox>("preset").setCurrentText("Gradual unfreezing");
        live.retype(live.find<StepBox>("every"), "10");
        live.accept();
        live.settle();
        QCOMPARE(schedule, (std::vector<ScheduleEntry>{{10, Command("unfreeze", Names{"B"})},
                                                       {20, Command("unfreeze", Names{"A"})}}));
        QVERIFY(live.controller.status().steering.frozen.front());
    }

    void membersOfARotationCanShareATurn() {
        LiveWindow live;
        QVERIFY(live.open());
        live.press(Qt::Key_R, Qt::ControlModifier);
        auto& names = live.find<QListWidget>("names");
        live.click(names, names.model()->index(1, 0));
        live.click(names, names.model()->index(2, 0), Qt::ControlModifier);
        live.click("Join");
        live.click("Up");
        live.accept();
        QCOMPARE(live.journal().back().command, Command::parse("rotate = [['B', 'head'], 'A']"));
        QVERIFY(live.find<QAbstractButton>("rotate").isChecked());
    }

    void notesGoIntoTheJournal() {
        LiveWindow live;
        QVERIFY(live.open());
        live.trigger("Journal panel");
        QTest::keyClicks(QApplication::focusWidget(), "<b>before</b> the thaw");
        live.press(Qt::Key_Return);
        const QAbstractItemModel* journal = live.find<RowView>("journal").model();
        QVERIFY(waitUntil([&] { return journal->rowCount() == 1; }));
        QCOMPARE(journal->index(0, 1).data().toString(), "<b>before</b> the thaw");
    }

    void trainsOnPastTheEnd() {
        LiveWindow live;
        QVERIFY(live.open(std::string(kSteerable) + "steps = 30\n"));
        for (const std::int64_t last : {30, 60}) {
            live.click("Train");
            QVERIFY(waitUntil([&] { return !live.controller.isTraining(); }));
            QCOMPARE(live.controller.state().stepsDone, last);
            QCOMPARE(live.find<QAbstractButton>("Train").text(), "Train on");
        }
    }

    void offersToRewindAfterDivergence() {
        LiveWindow live;
        QVERIFY(live.open() && live.trainTo(300));
        live.controller.setStepLimit(std::nullopt);
        live.retype(live.find<QLineEdit>("rate"), "1e6");
        live.press(Qt::Key_Return);
        live.click("Train");
        QVERIFY(waitUntil([&] { return !live.controller.isTraining(); }));
        VERIFY_CONTAINS(live.find<Banner>().message(), "diverged");
        QVERIFY(live.changesRun([&] { live.click("Rewind with a lower rate"); }));
        QVERIFY(live.controller.state().stepsDone < 300);
        QVERIFY(live.controller.status().steering.objectives[0].learningRate <= 0.01);
        QVERIFY(live.trainTo(400));
    }
};

QTEST_MAIN(WindowSteeringTest)
#include "window_steering_test.moc"
