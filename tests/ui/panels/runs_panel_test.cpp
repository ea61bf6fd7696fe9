#include "core/record/run_lock.h"
#include "tests/support/errors.h"
#include "tests/support/recorded_run.h"
#include "tests/support/scratch.h"
#include "tests/ui/eventually.h"
#include "ui/kit/text.h"
#include "ui/kit/theme.h"
#include "ui/kit/widgets.h"
#include "ui/panels/runs/comparison_dialog.h"
#include "ui/panels/runs/runs_model.h"
#include "ui/panels/runs/runs_panel.h"

#include <QtTest>
#include <QtWidgets>

namespace thaw {

class RunsPanelTest : public QObject {
    Q_OBJECT

private slots:
    void initTestCase() {
        // The trash lies within the scratch folder.
        qputenv("HOME", m_scratch.path().c_str());
        qputenv("XDG_DATA_HOME", (m_scratch / "data").c_str());
        applyTheme(Appearance::Light);
    }

    void init() {
        m_runs = canonical(m_scratch.path()) / QTest::currentTestFunction();
        test::RecordedRun trunk(m_runs / "trunk", {.name = "Trunk"});
        test::RecordedRun twig(
            m_runs / "twig",
            {.name = "<i>Twig</i>", .seed = 7, .parent = RunParent{trunk.id(), "Trunk", 100}});
        for (test::RecordedRun* run : {&trunk, &twig}) {
            run->trainTo(50);
            run->freeze(0);
            run->trainTo(100);
        }
        trunk.freeze(1);
        trunk.trainTo(1200);
        twig.trainTo(300);
        create_directories(m_runs / "not a run");
        m_panel = std::make_unique<RunsPanel>(m_runs);
        m_tree = m_panel->findChild<QTreeView*>("runs");
        m_model = m_panel->findChild<RunsModel*>();
        new QAbstractItemModelTester(m_model, m_model);
        m_panel->setOpenRun(m_runs / "trunk");
        m_panel->resize(480, 260);
        m_panel->show();
        QVERIFY(QSignalSpy(m_panel.get(), &RunsPanel::listed).wait(test::kPatience));
    }

    void cleanup() { m_panel.reset(); }

    void listsBranchesBelowTheirRunWithLastAndBestFigures() {
        QCOMPARE(m_model->rowCount(), 1);
        QCOMPARE(twig().parent(), m_model->indexOf(m_runs / "trunk"));
        QCOMPARE(twig().parent().siblingAtColumn(RunsModel::Steps).data(), "1,200");
        QCOMPARE(twig().siblingAtColumn(RunsModel::BranchStep).data(), "100");
        QCOMPARE(twig().siblingAtColumn(RunsModel::Losses).data(),
                 QString("Validation: error %1\nBest: error %1 at step 300")
                     .arg(numberText(latestMetrics(metricsFile(m_runs / "twig")).values[1])));
        QVERIFY(!twig().siblingAtColumn(RunsModel::Started).data().toString().isEmpty());
        VERIFY_CONTAINS(twig().data(Qt::ToolTipRole).toString(), "&lt;i&gt;Twig");
    }

    void noticesNewRunsAndKeepsTheSelection() {
        clickTwig();
        test::RecordedRun(m_scratch / "elsewhere", {}).trainTo(3);
        m_panel->addRuns(m_scratch / "elsewhere");
        EVENTUALLY_EQUAL(m_model->rowCount(), 2);
        QCOMPARE(m_tree->currentIndex(), twig());
    }

    void ticksOverlayAndOpen() {
        std::vector<std::filesystem::path> overlays;
        std::filesystem::path opened;
        connect(m_panel.get(), &RunsPanel::overlaysChanged, this,
                [&](const auto& runs) { overlays = runs; });
        connect(m_panel.get(), &RunsPanel::openRequested, this,
                [&](const auto& run) { opened = run; });
        tickTwig();
        QVERIFY(overlays == std::vector{m_runs / "twig"});
        click("Open");
        QVERIFY(opened == m_runs / "twig");
        m_panel->setOpenRun(opened);
        QVERIFY(overlays.empty());
    }

    void overlaysGoWhenAnUnrelatedRunIsOpened() {
        test::RecordedRun(m_runs / "again", {.name = "<i>Twig</i>"}).trainTo(3);
        test::RecordedRun(m_runs / "stranger", {}).trainTo(3);
        tickTwig();
        for (const char* related : {"again", "trunk"}) {
            m_panel->setOpenRun(m_runs / related);
            QCOMPARE(m_model->ticked().size(), 1);
        }
        QSignalSpy changes(m_panel.get(), &RunsPanel::overlaysChanged);
        m_panel->setOpenRun(m_runs / "stranger");
        QCOMPARE(changes.size(), 1);
        QVERIFY(m_model->ticked().empty());
    }

    void aRunThatIsOpenedIsSelected() {
        test::RecordedRun(m_runs / "fresh", {}).trainTo(3);
        m_panel->setOpenRun(m_runs / "fresh");
        EVENTUALLY(m_model->indexOf(m_runs / "fresh").isValid());
        QCOMPARE(m_tree->currentIndex(), m_model->indexOf(m_runs / "fresh"));
    }

    void renames() {
        clickTwig();
        click("Rename");
        auto* editor = m_tree->findChild<QLineEdit*>();
        const QSignalSpy renamed(m_panel.get(), &RunsPanel::renamed);
        QTest::keyClicks(editor, "No freeze");
        QTest::keyClick(editor, Qt::Key_Return);
        EVENTUALLY(!renamed.isEmpty());
        QCOMPARE(summarizeRun(m_runs / "twig").name, "No freeze");
        QCOMPARE(twig().data(), "No freeze");
    }

    void movesARunToTheTrashUnlessItIsInUse() {
        QVERIFY(!m_panel->findChild<QPushButton*>("Delete")->isEnabled());
        tickTwig();
        const auto confirm = [this] {
            click("Delete");
            QTest::mouseClick(m_panel->findChildren<QMessageBox*>().back()->defaultButton(),
                              Qt::LeftButton);
        };
        {
            const RunLock lock(m_runs / "twig");
            QSignalSpy failures(m_panel.get(), &RunsPanel::failed);
            confirm();
            EVENTUALLY(!failures.isEmpty());
            VERIFY_CONTAINS(failures[0][1].toString(), "is in use");
        }
        confirm();
        EVENTUALLY(!twig().isValid());
        QVERIFY(m_model->ticked().empty());
        QCOMPARE(summarizeRun(m_scratch / "data/Trash/files/twig").stepsDone, 300);
    }

    void tabulatesOnlyWhatDiffers() {
        tickTwig();
        click("Compare");
        auto* dialog = m_panel->findChild<ComparisonDialog*>();
        QVERIFY(QSignalSpy(dialog, &ComparisonDialog::compared).wait(test::kPatience));
        for (QPushButton* button : dialog->findChildren<QPushButton*>()) {
            if (button->text() == "Cop&y") {
                QTest::mouseClick(button, Qt::LeftButton);
            }
        }
        const QString table = QApplication::clipboard()->text();
        // Both have this validation at step 300, and the trunk's last is lower.
        VERIFY_CONTAINS(table,
                        "\t(1) Trunk\t(2) <i>Twig</i>\nAt step 300, the last that both reached\n"
                        "error, validation\t1.18\t1.18\n");
        VERIFY_CONTAINS(table, "Whole runs\nsteps\t1,200\t300\n");
        VERIFY_CONTAINS(table, "Settings\nseed\t0\t7\nCommands\nat step 100\tFroze B\t(none)\n");
    }

    void saysWhatWouldFillIt() {
        RunsPanel empty(m_scratch / "missing");
        empty.show();
        QVERIFY(QSignalSpy(&empty, &RunsPanel::listed).wait(test::kPatience));
        QVERIFY(empty.findChild<EmptyState*>()->isVisible());
        QVERIFY(!m_panel->findChild<EmptyState*>()->isVisible());
    }

private:
    QModelIndex twig() const { return m_model->indexOf(m_runs / "twig"); }

    void clickTwig() {
        QTest::mouseClick(m_tree->viewport(), Qt::LeftButton, {},
                          m_tree->visualRect(twig()).center());
    }

    void tickTwig() {
        clickTwig();
        QTest::keyClick(m_tree, Qt::Key_Space);
    }

    void click(const char* button) {
        QTest::mouseClick(m_panel->findChild<QPushButton*>(button), Qt::LeftButton);
    }

    test::Scratch m_scratch;
    std::filesystem::path m_runs;
    std::unique_ptr<RunsPanel> m_panel;
    QTreeView* m_tree = nullptr;
    RunsModel* m_model = nullptr;
};

} // namespace thaw

QTEST_MAIN(thaw::RunsPanelTest)
#include "runs_panel_test.moc"
