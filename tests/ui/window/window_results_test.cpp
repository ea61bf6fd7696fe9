#include "core/base/files.h"
#include "tests/support/errors.h"
#include "tests/ui/editor/answers.h"
#include "tests/ui/eventually.h"
#include "tests/ui/window/live_window.h"
#include "ui/kit/text.h"
#include "ui/window/results_dialog.h"

#include <QComboBox>
#include <QTableView>
#include <QTextBrowser>

using namespace thaw;

namespace {

/// Its model gives the two columns as they are, for the classes "<b>cat" and "dog".
void openPets(test::LiveWindow& live, const test::Scratch& scratch) {
    scratch.write("t.csv", "a,b,kind\n2,0,<b>cat\n,3,dog\n0,1,<b>cat\n4,1,\n");
    live.window.open(scratch.write("e.toml", R"(format = 1
[data.train]
x = { file = "t.csv" }
y = { file = "t.csv", labels = "kind" }
[data.validation]
x = { file = "t.csv" }
y = { file = "t.csv" }
[model]
layers = [{ name = "seen", type = "identity", input = "x" }]
[[loss]]
name = "error"
type = "cross_entropy"
prediction = "seen"
target = "y"
)"));
    EVENTUALLY_EQUAL(live.controller.hasRun(), true);
}

} // namespace

class WindowResultsTest : public QObject {
    Q_OBJECT

private slots:
    void theAccountIsShown() {
        const test::Scratch scratch;
        test::LiveWindow live;
        openPets(live, scratch);
        live.trigger("account");
        const QString text = live.find<QTextBrowser>("account").toPlainText();
        VERIFY_CONTAINS(text, "t.csv: 4 rows found, 3 used, 1 filled in, 1 left out");
        VERIFY_CONTAINS(text, "<b>cat (2) and dog (1)");
    }

    void aFileGetsAnswersThatCanBeSaved() {
        const test::Scratch scratch;
        test::LiveWindow live;
        openPets(live, scratch);
        live.trigger("predict");
        auto& verdict = live.find<Banner>("verdict");
        live.find<ResultsDialog>().give(scratch.write("wrong.csv", "a\n1\n"));
        EVENTUALLY_EQUAL(verdict.tone(), Banner::Tone::Danger);
        const test::Answer file(qtPath(scratch.write("new.csv", "b,a\n0,2\n5,1\n")));
        live.click("pickFile");
        EVENTUALLY_EQUAL(verdict.tone(), Banner::Tone::Good);
        const QAbstractItemModel& answers = *live.find<QTableView>("answers").model();
        QCOMPARE(answers.index(1, 1).data(), "dog");
        QCOMPARE(answers.index(0, 2).data(), "88.1%");

        const test::Answer saved(qtPath(scratch / "answers.csv"));
        live.click("save");
        EVENTUALLY_EQUAL(verdict.message().startsWith("Saved"), true);
        VERIFY_CONTAINS(qt(readFile(scratch / "answers.csv", 1000)), "\n1,5,3,dog,");
    }

    void theValidationSetIsJudgedAndThenATestSet() {
        const test::Scratch scratch;
        test::LiveWindow live;
        openPets(live, scratch);
        live.trigger("evaluate");
        auto& verdict = live.find<Banner>("verdict");
        EVENTUALLY_EQUAL(verdict.tone(), Banner::Tone::Good);
        VERIFY_CONTAINS(live.find<QTextBrowser>("report").toPlainText(), "accuracy 66.7%");
        VERIFY_CONTAINS(live.find<QTextBrowser>("report").toPlainText(), "<b>cat");
        live.find<ResultsDialog>().give(scratch.write("test.csv", "kind,a,b\ndog,1,0\n"));
        EVENTUALLY_EQUAL(verdict.tone(), Banner::Tone::Good);
        VERIFY_CONTAINS(live.find<QTextBrowser>("report").toPlainText(), "accuracy 0.0%");

        const test::Answer saved(qtPath(scratch / "judged.csv"));
        live.click("save");
        EVENTUALLY_EQUAL(verdict.message().startsWith("Saved"), true);
        QCOMPARE(readFile(scratch / "judged-confusion.csv", 1000),
                 "error: true \\ answered,<b>cat,dog\n<b>cat,0,0\ndog,1,0\n");
    }

    void aRunThatEndsWorseSaysSoAndOffersItsBestStep() {
        test::LiveWindow live;
        const QSignalSpy warned(&live.controller, &Controller::warned);
        QVERIFY(live.open(R"(format = 1
            data.train.y = { values = [[100]] }
            data.validation.y = { values = [[3]] }
            model.layers = [{ name = "p", type = "parameter", shape = [1] }, { name = "out", type = "subtract", input = ["y", "p"] }]
            loss = [{ name = "error", type = "mae", prediction = "out", target = 0 }]
            optimizer = { type = "sgd", learning_rate = 1 }
            training.validate_every = 1)"));
        QVERIFY(live.trainTo(8));
        VERIFY_CONTAINS(warned.value(0).value(0).toString(), "clearly worse than step 3");
        live.trigger("evaluate");
        auto& verdict = live.find<Banner>("verdict");
        EVENTUALLY_EQUAL(verdict.message().contains("step 8"), true);
        live.find<ResultsDialog>().findChild<QComboBox*>("weights")->setCurrentIndex(1);
        EVENTUALLY_EQUAL(verdict.message().contains("step 3"), true);
        VERIFY_CONTAINS(live.find<QTextBrowser>("report").toPlainText(), "error: 0");
        QCOMPARE(live.ask({Request::Kind::Weights, "p", {}, 3}).tensors.at("p").values[0], 3.0F);
    }
};

QTEST_MAIN(WindowResultsTest)
#include "window_results_test.moc"
