#include "core/base/files.h"
#include "core/base/random.h"
#include "core/data/data.h"
#include "core/experiment/optimizer_settings.h"
#include "core/steer/catalogue.h"
#include "tests/support/errors.h"
#include "tests/ui/editor/answers.h"
#include "tests/ui/panels/bench.h"
#include "ui/editor/editor_window.h"
#include "ui/editor/shape_tree.h"
#include "ui/editor/text/moved_paths.h"
#include "ui/editor/text/toml_edit.h"
#include "ui/kit/banner.h"
#include "ui/kit/text.h"
#include "ui/kit/theme.h"

#include <QCompleter>
#include <QStandardPaths>

using namespace thaw;

namespace {

constexpr std::string_view kEdited = R"(format = 1
[data.train]
x = { file = "t.csv", columns = ["a", "b"] }
y = { file = "t.csv", columns = ["c"] }
[model]
layers = [
  { name = "A.first", type = "dense", units = 4, input = "x" },
  { name = "A.second", type = "dense", units = 5 },
  { name = "out", type = "dense", units = 1 },
]
[[loss]]
name = "error"
type = "mse"
prediction = "out"
target = "y"
)";

struct EditorBench : test::Bench {
    ExperimentEditor editor{controller};
    TomlEdit* text = editor.findChild<TomlEdit*>();
    Banner* verdict = editor.findChild<Banner*>("verdict");
    Banner* conflict = editor.findChild<Banner*>("conflict");
    QSignalSpy checked{&editor, &ExperimentEditor::checked};

    bool start(std::string_view contents = kEdited) {
        scratch.write("t.csv", "a,b,c\n1,2,3\n4,5,6\n7,8,8\n");
        if (!open(contents)) {
            return false;
        }
        editor.openCurrent();
        return valid();
    }

    bool valid() { return checked.wait(test::kPatience) && checked.last()[0].toBool(); }

    void retype(const QString& old, const QString& typed) const {
        text->moveCursor(QTextCursor::Start);
        text->find(old, QTextDocument::FindCaseSensitively);
        QTest::keyClicks(text, typed);
    }

    QString saved() const { return qt(readFile(scratch / "experiment.toml", 10'000)); }
};

QStringList wordsAt(QString text) {
    const qsizetype position = text.indexOf('|');
    QStringList words;
    for (const auto& found :
         suggestionsAt(spotAt(text.remove('|'), position), {{"x"}, {"A"}, {"L"}})) {
        words << found.word;
    }
    return words;
}

} // namespace

class EditorWindowTest : public QObject {
    Q_OBJECT

private slots:
    void initTestCase() {
        QStandardPaths::setTestModeEnabled(true);
        applyTheme(Appearance::Light);
    }

    void errorsAreMarkedAsOneTypes() {
        EditorBench bench;
        QVERIFY(bench.start());
        // Only a change of the data section reads the data again.
        std::filesystem::remove(bench.scratch / "t.csv");
        bench.retype("units = 5", "unist = 7");
        QVERIFY(!bench.valid());
        QCOMPARE(bench.text->errorLine(), 8);
        VERIFY_CONTAINS(bench.verdict->message(), "units");
        QVERIFY(!test::press(bench.editor, "apply"));

        bench.retype("unist", "units");
        QVERIFY(bench.valid());
        QCOMPARE(bench.text->errorLine(), 0);
        const QTreeWidgetItem* submodel = bench.editor.findChild<ShapeTree*>()->topLevelItem(2);
        QCOMPARE(submodel->text(1), "[7]");
        QCOMPARE(submodel->text(2), "47");

        bench.scratch.write("t.csv", "a,b,c\n1,2,3\n4,five,6\n7,8,8\n");
        bench.retype(R"("a", "b")", R"("b")");
        QVERIFY(!bench.valid());
        QCOMPARE(bench.text->errorLine(), 3);
        VERIFY_CONTAINS(bench.verdict->message(), "five");
    }

    void applyKeepsTheWeightsThatFit() {
        EditorBench bench;
        QVERIFY(bench.start());
        QVERIFY(bench.trainTo(5));
        EVENTUALLY(!bench.controller.isTraining());
        const TensorMap before = bench.weights();
        bench.retype("units = 5", "units = 6");
        QVERIFY(bench.changesRun([&] { test::press(bench.editor, "apply"); }));
        const TensorMap after = bench.weights();
        QVERIFY(after.at("A.first.weight") == before.at("A.first.weight"));
        QCOMPARE(after.at("A.second.weight").shape, (Shape{6, 4}));
        VERIFY_CONTAINS(bench.saved(), "units = 6");
    }

    void aSplitThatWouldLeakOffersFreshWeights() {
        EditorBench bench;
        QVERIFY(bench.start());
        QVERIFY(bench.trainTo(5));
        EVENTUALLY(!bench.controller.isTraining());
        const TensorMap before = bench.weights();
        bench.text->appendPlainText("[training]\nvalidation_split = 0.4");
        QVERIFY(!test::press(bench.editor, "startFresh") && test::press(bench.editor, "apply"));
        EVENTUALLY_EQUAL(bench.verdict->tone(), Banner::Tone::Warning);
        VERIFY_CONTAINS(bench.verdict->message(), "have trained on 3 of its 3 examples");
        QVERIFY(bench.weights() == before);

        QVERIFY(bench.changesRun([&] { test::press(bench.editor, "startFresh"); }));
        QVERIFY(bench.weights() != before);
        QCOMPARE(bench.controller.run().data->info()[0].validationCount, 1);
        EVENTUALLY_EQUAL(bench.verdict->tone(), Banner::Tone::Good);
    }

    void noEditIsLostWithoutAsking() {
        EditorBench bench;
        QVERIFY(
            bench.start(qt(kEdited).replace("\n", "\r\n").prepend(QChar(0xFEFF)).toStdString()));
        bench.retype("units = 5", "units = 6");
        {
            const test::Answer answer("Cancel");
            QVERIFY(!bench.editor.close());
            QVERIFY(answer.given());
        }
        {
            const test::Answer answer("Cancel");
            bench.editor.open(bench.scratch.write("other.toml", "format = 1\n"));
            VERIFY_CONTAINS(bench.text->text(), "units = 6");
        }
        const test::Answer answer("Save");
        QVERIFY(bench.editor.close());
        VERIFY_CONTAINS(bench.saved(), "units = 6 },\r\n");
    }

    void anotherEditorIsNoticed() {
        EditorBench bench;
        QVERIFY(bench.start());
        const auto change = [&](const char* comment) {
            writeFile(bench.scratch / "experiment.toml", std::string(kEdited) + comment);
        };
        change("# first");
        EVENTUALLY(bench.text->text().endsWith("# first"));

        bench.conflict->hide();
        bench.retype("units = 5", "units = 6");
        change("# second");
        EVENTUALLY(bench.conflict->isVisible());
        VERIFY_CONTAINS(bench.text->text(), "units = 6");
        const test::Answer answer("Cancel");
        QVERIFY(test::press(bench.editor, "save"));
        QVERIFY(answer.given());
        VERIFY_CONTAINS(bench.saved(), "# second");

        QVERIFY(test::press(bench.editor, "Load it"));
        QVERIFY(bench.text->text().endsWith("# second"));
        bench.text->undo();
        VERIFY_CONTAINS(bench.text->text(), "units = 6");
    }

    void anExampleIsSavedAsACopy() {
        EditorBench bench;
        QVERIFY(bench.openExample("spirals"));
        bench.editor.openCurrent();
        QVERIFY(bench.valid());
        const test::Answer answer(qtPath(bench.scratch / "mine"));
        QVERIFY(test::press(bench.editor, "save"));
        QCOMPARE(readFile(bench.scratch / "mine.toml", 10'000), findExample("spirals").text);
    }

    void aCopyElsewhereFindsItsData() {
        EditorBench bench;
        QVERIFY(bench.start());
        bench.scratch.write("away/note.txt", "");
        const test::Answer answer(qtPath(bench.scratch / "away/copy.toml"));
        QVERIFY(test::press(bench.editor, "saveAs"));
        QVERIFY(bench.changesRun(
            [&] { bench.controller.opener().open(bench.scratch / "away/copy.toml"); }));
    }

    void typingCompletesKeysAndValues() {
        EditorBench bench;
        QVERIFY(bench.start());
        QWidget* popup = bench.text->findChild<QCompleter*>()->popup();
        bench.retype("5", "5, act");
        EVENTUALLY(popup->isVisible());
        QTest::keyClick(popup, Qt::Key_Return);
        QTest::keyClicks(bench.text, "\"ge");
        EVENTUALLY(popup->isVisible());
        QTest::keyClick(popup, Qt::Key_Tab);
        VERIFY_CONTAINS(bench.text->text(), R"(units = 5, activation = "gelu" },)");
        QVERIFY(bench.valid());
    }

    void suggestionsSuitTheSpot() {
        const QString layers = "[model]\nlayers = [\n  ";
        QVERIFY(wordsAt(layers + R"({ |, type = "gru" })").contains("bidirectional"));
        QVERIFY(!wordsAt(layers + R"({ units = 3, type = "gru", | })").contains("units"));
        QVERIFY(wordsAt(layers + "{ type = \"co|").contains("conv2d"));
        QCOMPARE(wordsAt(layers + R"({ input = ["x", "|"] })"), (QStringList{"x", "A"}));
        QVERIFY(wordsAt("[[loss]]\npe|\ntype = \"si_sdr\"").contains("permute"));
        QVERIFY(wordsAt("[[objective]]\noptimizer = { | }").contains("learning_rate"));
        QVERIFY(wordsAt("[data.train]\nx = { | }").contains("columns"));
        QVERIFY(wordsAt("[[lo|").contains("[[loss]]"));
        QCOMPARE(wordsAt("[training]\n# ste|"), QStringList());
        VERIFY_CONTAINS(hintAt(qt(kEdited), qsizetype(kEdited.find("dense"))), "units");
    }

    void everyKeyOfTheParserIsOfferedWithHelp() {
        QCOMPARE(wordsAt("[optimizer]\ntype = \"|"), qtList(optimizerTypes()));
        const std::map<QString, Names> tables{{"", experimentKeys("")},
                                              {"[data]\n", experimentKeys("data")},
                                              {"[data.train.x]\n", experimentKeys("field")},
                                              {"[model]\n", experimentKeys("model")},
                                              {"[[objective]]\n", experimentKeys("objective")},
                                              {"[optimizer]\n", experimentKeys("optimizer")},
                                              {"[training]\n", experimentKeys("training")},
                                              {"[[schedule]]\n", entryKeys()}};
        for (const auto& [header, keys] : tables) {
            for (const QString& key : qtList(keys)) {
                const bool offered = wordsAt(header + '|').contains(key) &&
                                     !hintAt(header + key + " = 1", header.size()).isEmpty();
                const bool asHeader = header.isEmpty() && !wordsAt("[|").filter(key).isEmpty();
                QVERIFY2(offered || asHeader, qPrintable(header + key));
            }
        }
        const QStringList ofSgd = wordsAt("[optimizer]\ntype = \"sgd\"\n|");
        QVERIFY(ofSgd.contains("nesterov") && !ofSgd.contains("betas"));
    }

    void theChoicesOfASettingComeFromTheCatalogue() {
        const QString layers = "[model]\nlayers = [";
        QCOMPARE(wordsAt(layers + R"({ type = "gru", output = "|" })"),
                 (QStringList{"sequence", "last"}));
        QCOMPARE(wordsAt(layers + R"({ type = "rnn", nonlinearity = "|" })"),
                 (QStringList{"tanh", "relu"}));
        QCOMPARE(wordsAt("[[schedule]]\ngradient = { choice = \"|\" }"),
                 (QStringList{"none", "straight_through"}));
    }

    void everyRelativePathMovesAndNoOther() {
        const QString text = R"(name = "x.npy"
model.weights = "%1w.safetensors"
[data.train]
a = "%1a.npy"
b = { file = "%1b.csv", labels = "kind" }
c = { images = "~/pictures" }
d = { audio = "/sounds" }
[training]
from_checkpoint = "%1c.safetensors"
)";
        QCOMPARE(withPathsMoved(text.arg(""), "/data/old", "/data"), text.arg("old/"));
    }

    void tabIndentsASelectionAndKeepsIt() {
        TomlEdit text;
        text.setPlainText("a = 1\n\n b = 2");
        text.selectAll();
        QTest::keyClick(&text, Qt::Key_Tab);
        QCOMPARE(text.text(), "  a = 1\n\n   b = 2");
        text.toggleComment();
        QCOMPARE(text.text(), "  # a = 1\n\n   # b = 2");
        text.toggleComment();
        QTest::keyClick(&text, Qt::Key_Backtab);
        QTest::keyClick(&text, Qt::Key_Backtab);
        QCOMPARE(text.text(), "a = 1\n\nb = 2");
    }

    void anyTextCanBeScanned() {
        const QString pieces = "[]{}=,\"'#\\ \n.a";
        for (std::uint64_t seed = 0; seed < 300; ++seed) {
            QString text;
            for (std::uint64_t i = 0; i < 24; ++i) {
                text += pieces[qsizetype(Random(seed).below(i, pieces.size()))];
            }
            for (qsizetype position = 0; position <= text.size(); ++position) {
                const TomlSpot spot = spotAt(text, position);
                QVERIFY(
                    spot.kind == TomlSpot::Kind::Nothing ||
                    (spot.start <= position && position <= spot.end && spot.end <= text.size()));
            }
            QCOMPARE(withPathsMoved(text, "/a", "/b"), text);
        }
    }
};

QTEST_MAIN(EditorWindowTest)
#include "editor_window_test.moc"
