#include "tests/support/errors.h"
#include "tests/ui/live_run.h"
#include "ui/kit/text.h"
#include "ui/models/command_form.h"
#include "ui/models/journal_model.h"
#include "ui/models/layer_model.h"
#include "ui/models/loss_model.h"
#include "ui/models/roles.h"
#include "ui/models/schedule_model.h"
#include "ui/models/schedule_presets.h"

#include <QAbstractItemModelTester>

using namespace thaw;
using namespace thaw::test;

namespace {

/// Every item model on one run, each watched by Qt's tester.
struct WatchedModels : LiveRun {
    LayerModel layers{controller};
    LossModel losses{controller};
    ScheduleModel schedule{controller};
    JournalModel journal{controller};
    QAbstractItemModelTester layerTester{&layers};
    QAbstractItemModelTester lossTester{&losses};
    QAbstractItemModelTester scheduleTester{&schedule};
    QAbstractItemModelTester journalTester{&journal};

    QString cell(const QString& name, int column, int role = Qt::DisplayRole) const {
        return layers.find(name, column).data(role).toString();
    }
};

QStringList ordersOf(const std::vector<ScheduleEntry>& entries) {
    QStringList orders;
    for (const ScheduleEntry& entry : entries) {
        orders << QString::number(entry.at) + ' ' + qt(describe(entry.command, Tense::Order));
    }
    return orders;
}

} // namespace

class ItemModelsTest : public QObject {
    Q_OBJECT

private slots:
    void boxesAreTriState() {
        WatchedModels live;
        QVERIFY(live.open());
        const auto box = [&](const char* name) {
            return live.layers.find(name, LayerModel::Frozen);
        };
        QVERIFY(!box("noisy").data(Qt::CheckStateRole).isValid());
        QVERIFY(live.layers.setData(box("A.first.bias"), Qt::Checked, Qt::CheckStateRole));
        QCOMPARE(box("A").data(Qt::CheckStateRole).toInt(), Qt::PartiallyChecked);
        QCOMPARE(live.cell("A", LayerModel::State), "Partly training");
        QVERIFY(live.layers.setData(box("A"), Qt::Checked, Qt::CheckStateRole));
        live.settle();
        QCOMPARE(box("A.second.weight").data(Qt::CheckStateRole).toInt(), Qt::Checked);
        QCOMPARE(box("B").data(Qt::CheckStateRole).toInt(), Qt::Unchecked);
        QCOMPARE(live.cell("A", LayerModel::Parameters), "0 / 44");
        QCOMPARE(live.cell("A.first.weight", LayerModel::Output), "[5, 3]");
        QCOMPARE(live.cell("A", LayerModel::Output), "[8, 4]");

        QVERIFY(live.trainTo(3));
        QCOMPARE(live.cell("A", LayerModel::Moved), "0");
        QVERIFY(live.cell("B", LayerModel::Gradient).toDouble() > 0);
        // A click while paused leaves the measured movement standing.
        live.controller.send(Command("freeze", Names{"head"}));
        live.settle();
        QVERIFY(live.cell("B", LayerModel::Moved).toDouble() > 0);
        live.controller.send(Command("freeze", Names{"B"}));
        QCOMPARE(live.cell("B", LayerModel::Moved), "0");
    }

    void statesSayWhy() {
        WatchedModels live;
        QVERIFY(live.open());
        live.controller.send(Turns{{{"A"}, {"B"}}}.command());
        live.controller.send(Command("trains", Names{"A", "B"}));
        live.settle();
        QCOMPARE(live.cell("A", LayerModel::State), "Training");
        QCOMPARE(live.cell("B", LayerModel::State), "Waiting its turn");
        VERIFY_CONTAINS(live.cell("B", LayerModel::State, Qt::ToolTipRole), "the turn of A");
        QCOMPARE(live.cell("head", LayerModel::State), "In no objective");

        QVERIFY(live.openExample("argmax-cut"));
        QCOMPARE(live.cell("A.choice", LayerModel::State), "Cuts gradient");
        QCOMPARE(live.cell("A.hidden", LayerModel::State), "No gradient");
        VERIFY_CONTAINS(live.cell("A", LayerModel::State, Qt::ToolTipRole),
                        "Lb is cut at A.choice");
    }

    void aFollowedRunShowsItsNormsAndItsTurn() {
        WatchedModels live;
        const LiveRun::OtherTrainer job(live.scratch / "other");
        Session* writer = job.session.get();
        writer->apply(Turns{{{"A"}, {"B"}}, 2}.command());
        WatchedModels own;
        QVERIFY(own.open());
        own.controller.send(Turns{{{"A"}, {"B"}}, 2}.command());
        QVERIFY(live.changesRun([&] { live.controller.opener().open(writer->folder()); }));

        for (const std::int64_t step : {3, 5}) {
            while (writer->stepsDone() < step) {
                writer->step();
            }
            writer->flush();
            QVERIFY(own.trainTo(step));
            QVERIFY(waitUntil([&] { return live.controller.status().stepsDone == step; }));
            const QString training = step == 3 ? "B" : "A";
            for (const QString& name :
                 {training, training + (step == 3 ? ".out" : ".second"), QString("head")}) {
                QVERIFY(live.cell(name, LayerModel::Gradient).toDouble() > 0);
                QCOMPARE(live.cell(name, LayerModel::Gradient),
                         own.cell(name, LayerModel::Gradient));
                QCOMPARE(live.cell(name, LayerModel::State), "Training");
            }
            const QString waiting = step == 3 ? "A.first" : "B.out";
            QCOMPARE(live.cell(waiting, LayerModel::State), "Waiting its turn");
            QCOMPARE(live.cell(waiting, LayerModel::Gradient),
                     own.cell(waiting, LayerModel::Gradient));
        }
    }

    void aTiedVariableCountsOnce() {
        WatchedModels live;
        const std::string text =
            steerableWith("[model]", "[model]\ntie = { \"B.out.bias\" = \"A.second.bias\" }");
        QVERIFY2(live.open(text), qPrintable(live.failure));
        QCOMPARE(live.cell("B", LayerModel::Parameters), "16");
        QCOMPARE(live.cell("B.out.bias", LayerModel::Name, DetailRole), "tied to A.second.bias");
        live.controller.send(Command("freeze", Names{"A"}));
        live.settle();
        QCOMPARE(live.cell("B.out.bias", LayerModel::State), "Frozen");
    }

    void lossesAndObjectivesSwitch() {
        WatchedModels live;
        QVERIFY(live.openExample("through-frozen"));
        QCOMPARE(live.losses.rowCount(), 5);
        const auto reaches = [&](int row) {
            return live.losses.index(row, LossModel::Reaches).data(ChipsRole).value<QList<Chip>>();
        };
        QCOMPARE(reaches(1).size(), 2);
        QCOMPARE(reaches(3), (QList<Chip>{{"B", 1, false}}));
        QVERIFY(live.losses.setData(live.losses.index(4, LossModel::On), Qt::Checked,
                                    Qt::CheckStateRole));
        QVERIFY(live.losses.setData(live.losses.index(0, LossModel::Weight), "0,5", Qt::EditRole));
        QVERIFY(!live.losses.setData(live.losses.index(0, LossModel::Weight), "inf", Qt::EditRole));
        live.settle();
        QVERIFY(live.controller.status().steering.objectives[2].enabled);
        QCOMPARE(live.controller.status().steering.lossWeights[0], 0.5);
    }

    void entriesMoveFromScheduleToJournal() {
        WatchedModels live;
        QVERIFY(live.open());
        live.controller.editSchedule(
            {}, {{8, Command("unfreeze", Names{"A"})}, {3, Command("freeze", Names{"A"})}});
        live.settle();
        QCOMPARE(live.schedule.index(0, ScheduleModel::Due).data().toString(), "in 3 steps");
        QVERIFY(live.trainTo(5));
        live.settle();
        QCOMPARE(live.schedule.rowCount(), 1);
        const int last = live.journal.rowCount() - 1;
        QCOMPARE(live.journal.index(last, JournalModel::Event).data().toString(), "Froze A");
        QCOMPARE(live.journal.index(last, JournalModel::Step).data().toString(), "3");
        QCOMPARE(live.journal.index(last, JournalModel::Origin).data().toString(), "schedule");

        QVERIFY(live.changesRun([&] { live.controller.opener().closeRun(); }));
        QCOMPARE(live.layers.rowCount() + live.losses.rowCount() + live.schedule.rowCount() +
                     live.journal.rowCount(),
                 0);
    }

    void presetsAreOrdinaryEntries() {
        const std::vector<Names> stages{{"a"}, {"b", "c"}, {"d"}};
        const auto orders = [&](Preset preset) {
            return ordersOf(presetEntries(preset, stages, 10, 5)).join("; ");
        };
        QCOMPARE(orders(Preset::Rotation), "10 Rotate a, b+c and d every 5 steps");
        QCOMPARE(orders(Preset::HeadFirst), "10 Train only d; 15 Unfreeze a, b and c");
        QCOMPARE(orders(Preset::GradualUnfreezing),
                 "10 Train only d; 15 Unfreeze b and c; 20 Unfreeze a");
        QCOMPARE(orders(Preset::ProgressiveFreezing), "15 Freeze a; 20 Freeze b and c");
        const Condition plateau{Condition::Test::Plateau, "validation/error", 0, 3};
        const auto back = presetEntries(Preset::RestoreOnPlateaus, stages, 10, 5, plateau);
        QVERIFY(back.at(1).command == Command("restore", "best") && !back[1].follows());
        QVERIFY(back.at(2).command == Command("unfreeze", Names{"b", "c"}) && back[2].follows());
    }

    void stagesComeInTheOrderInWhichTheyRun() {
        LiveRun live;
        QVERIFY(live.open(
            steerableWith(R"({ name = "noisy", type = "dropout", rate = 0.1, input = "x" },)",
                          R"({ name = "B.noisy", type = "dropout", rate = 0.1, input = "x" },
               { name = "A.deep.in", type = "dense", units = 3 },
               { name = "A.deep.out", type = "dense", units = 3 },)")));
        const Outline& outline = live.controller.outline();
        QCOMPARE(mainParts(outline), (Names{"A", "B", "head"}));
        QCOMPARE(stagesOf(outline), (Names{"A.deep", "A.first", "A.second", "B", "head"}));
    }

    void thePartsOfAWrapperHaveTheColoursOfTheirLanes() {
        Outline outline;
        for (const std::string name : {"net.body.low", "net.body.high", "net.head"}) {
            const int index = static_cast<int>(outline.variables.size());
            outline.variables.push_back({.name = name + ".weight", .shape = {1}});
            outline.layers.push_back({.name = name, .bindings = {{name + ".weight", index}}});
        }
        outline.index();
        std::map<std::string, std::size_t> colors;
        for (const LayerNode& node : layerTree(outline)) {
            if (node.color) {
                colors[node.name] = *node.color;
            }
        }
        QVERIFY((colors == decltype(colors){{"net.body", 0}, {"net.head", 1}}));
    }

    void aProbeShowsItsAgeAndGoesOnceOutdated() {
        WatchedModels live;
        QVERIFY(live.open());
        live.controller.send(Command("freeze", Names{"A"}));
        QVERIFY(live.trainTo(15));
        VERIFY_CONTAINS(live.cell("A", LayerModel::Gradient, Qt::ToolTipRole),
                        "Probed 14 steps ago");
        live.controller.send(Command("learning_rate", 0.5));
        live.settle();
        VERIFY_CONTAINS(live.cell("A", LayerModel::Gradient, Qt::ToolTipRole),
                        "Probed 14 steps ago");
        live.controller.send(Command("disable", Names{"error"}));
        QCOMPARE(live.cell("A", LayerModel::Gradient), "");
        QVERIFY(live.trainTo(16));
        QCOMPARE(live.cell("A", LayerModel::Gradient), "");
    }

    void everyCommandSurvivesTheForm() {
        const std::vector<Command> commands{
            Command("freeze", Names{"*"}),
            Command("unfreeze", Names{"A", "B.out"}),
            Command("train_only", Names{"A"}),
            Turns{{{"A"}, {"B", "C"}}, 7, 1}.command(),
            Turns{}.command(),
            Command("enable", Names{"one"}),
            Command("disable", Names{"one", "two"}),
            Command("loss_weight", Value::Table{{"one", 0.5}, {"two", -2}}),
            Command("learning_rate", 3e-4, {{"objective", "critic"}}),
            Command("trains", Names{"A"}, {{"objective", "critic"}}),
            Command("gradient", Value::Table{{"A.pick", "straight_through"}}),
            Command("gradient", Value::Table{{"A.pick", "none"}}),
            Command("rate_scale", Value::Table{{"A.first", 0.1}, {"B", 1}}),
            Command("restore", "best"),
            Command("restore", 40),
            Command("reset_optimizer", Names{"B"})};
        for (const Command& command : commands) {
            QVERIFY2(CommandForm::of(command).command() == command,
                     qPrintable(qt(describe(command, Tense::Order))));
        }
        CommandForm negative = CommandForm::of(Command("learning_rate", 1));
        negative.number = -1;
        VERIFY_CONTAINS(errorOf([&] { readRate(negative.command().argument()); }), "learning_rate");
    }

    void numbersAreShort() {
        QStringList texts;
        for (const double number : {0.0, 1.124, -3.4, 3512.0, 0.003, 8e-4, 1.234e6, 99999.0}) {
            texts << numberText(number);
        }
        QCOMPARE(texts.join(' '), "0 1.12 -3.4 3510 0.003 8e-4 1.23e6 100000");
        QCOMPARE(exactText(1e-5), "1e-5");
        VERIFY_CONTAINS(plainTip("<b>x</b>"), "&lt;b&gt;");
    }
};

QTEST_MAIN(ItemModelsTest)
#include "item_models_test.moc"
