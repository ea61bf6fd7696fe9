#include "core/base/cpu_settings.h"
#include "core/formats/npy.h"
#include "core/record/run_folder.h"
#include "tests/support/errors.h"
#include "tests/support/paths.h"
#include "tests/support/program.h"
#include "tests/support/scratch.h"
#include "tests/support/steered_experiment.h"
#include "tests/support/tensor_files.h"

#include <QTest>

using namespace thaw;
using namespace thaw::test;

class CommandLineTest : public QObject {
    Q_OBJECT

    Scratch m_folder;

    Outcome thaw(const QString& line) const {
        Words words;
        for (const QString& word : QProcess::splitCommand(line)) {
            words.push_back(word.toStdString());
        }
        return runThaw(words, m_folder.path());
    }

    QByteArray exported(const QString& what, const char* file = "out.safetensors") const {
        const Outcome outcome = thaw("export " + what + " --to " + file);
        return outcome.status == 0 ? bytesOf(m_folder / file) : (what + outcome.errors).toUtf8();
    }

    static QString referenceCase(const char* name) {
        return QString("\"%1/tests/reference/cases/%2/experiment.toml\"")
            .arg(sourceFolder().c_str(), name);
    }

private slots:
    void initTestCase() {
        m_folder.write("e.toml", kSteeredExperiment);
        m_folder.write("broken.toml", "format = 1\n[model\n");
        m_folder.write("full/file", "");
        const Outcome outcome = thaw("train e.toml --out run --threads 1");
        VERIFY_STATUS(outcome, 0);
        QCOMPARE(outcome.errors, "");
        VERIFY_CONTAINS(outcome.output, " ms a step");
        VERIFY_CONTAINS(outcome.output, "validation/error");
        VERIFY_STATUS(thaw("export run --to weights.safetensors"), 0);
    }

    void helpAndVersionSucceed() {
        VERIFY_CONTAINS(thaw("--help").output, "predict");
        VERIFY_CONTAINS(thaw("train --help").output, "--set KEY=VALUE");
        VERIFY_STATUS(thaw("export --help"), 0);
        QCOMPARE(thaw("help train").output, thaw("train --help").output);
        VERIFY_CONTAINS(thaw("--version").output, defaultKernels().c_str());
        VERIFY_CONTAINS(thaw("--version --kernels baseline").output, "baseline");
    }

    void badInputEndsWithStatus2_data() {
        QTest::addColumn<QString>("message");
        QTest::newRow("") << "display";
        QTest::newRow("trian e.toml") << "did you mean \"train\"";
        QTest::newRow("train e.toml") << "--out is required";
        QTest::newRow("train e.toml --uot new") << "did you mean \"--out\"";
        QTest::newRow("train e.toml -o new") << "unknown option -o; did you mean \"--out\"";
        QTest::newRow("train e.toml --out") << "--out needs a value";
        QTest::newRow("train e.toml --out --quiet") << "--out needs a value";
        QTest::newRow("train e.toml --out new --out=new2") << "--out is given twice";
        QTest::newRow("train e.toml --out new --steps -1") << "at least 0";
        QTest::newRow("export run --to new.png --with gone") << "gone: expected a run's folder";
        QTest::newRow("predict run --input X=e.toml --to new.npy") << "unknown field \"X\"; did";
        QTest::newRow("train e.toml e.toml --out new") << "not expected";
        QTest::newRow("train e.toml --out new --steps many") << "\"--steps\" must be a whole";
        QTest::newRow("train e.toml --out new --steps=-1") << "at least 0";
        QTest::newRow("train e.toml --out new --threads 0") << "from 1 to";
        QTest::newRow("train e.toml --out new --kernels avx") << "did you mean";
        QTest::newRow("train e.toml --out new --set optimizer.eps") << "KEY=VALUE";
        QTest::newRow("train e.toml --out new --set model.layers.C.units=3") << "[7, 3]";
        QTest::newRow("train e.toml --out new --set model.layers.C.type=dens") << "\"dense\"";
        QTest::newRow("train e.toml --out new --set model.layers.A.in.units=1e9") << "GiB";
        QTest::newRow("train e.toml --out new --set schedule.3.objective=totl") << "\"total\"";
        QTest::newRow("train e.toml --out new --set data.train.x=gone.npy") << "gone.npy";
        QTest::newRow("train gone.toml --out new") << "gone.toml: cannot be read";
        QTest::newRow("train broken.toml --out new") << "broken.toml:2: broken TOML";
        QTest::newRow("train run --out new") << "found a folder";
        QTest::newRow("train e.toml --out run") << "never overwritten";
        QTest::newRow("train e.toml --out full") << "new or empty folder";
        QTest::newRow("train e.toml --out e.toml/new") << "e.toml/new: cannot be written";
        QTest::newRow("check broken.toml") << "broken.toml:2";
        QTest::newRow("resume full") << "expected a run";
        QTest::newRow("resume run --steps 50") << "has done 100 steps";
        QTest::newRow("resume run --data z=z.npy") << "no field \"z\"";
        QTest::newRow("resume weights.safetensors --out new") << "found only weights";
        QTest::newRow("replay gone --out new") << "found nothing there";
        QTest::newRow("branch run --step 101 --out new") << "no step 101";
        QTest::newRow("export run --to new.txt") << "ends in .png";
        QTest::newRow("export run --to new.csv --step 101") << "no step 101";
        QTest::newRow("export run --to new.csv --checkpoint") << "--checkpoint needs";
        QTest::newRow("export run --to new.csv --plot losses") << "for a figure";
        QTest::newRow("export run --to new.png --plot loss") << "did you mean \"losses\"";
        QTest::newRow("export run --to gone/new.csv") << "gone/new.csv: cannot be written";
        QTest::newRow("import e.toml --to new") << "e.toml";
        QTest::newRow("predict run --input x --to new.npy") << "FIELD=FILE";
        QTest::newRow("predict run --to new.npy") << "\"x\"";
        QTest::newRow("examples two-brunches") << "did you mean \"two-branches\"";
    }

    void badInputEndsWithStatus2() {
        QFETCH(QString, message);
        const Outcome outcome = thaw(QTest::currentDataTag());
        VERIFY_STATUS(outcome, 2);
        VERIFY_CONTAINS(outcome.errors, message);
        QCOMPARE(
            QDir(m_folder.path()).entryList({"new*", ".thaw*"}, QDir::AllEntries | QDir::Hidden),
            QStringList());
    }

    void resumeReplayBranchAndExportAgree() {
        const QByteArray weights = bytesOf(m_folder / "weights.safetensors");
        VERIFY_STATUS(thaw("train e.toml --out short --steps 33 --threads 1"), 0);
        QCOMPARE(exported("run --step 33"), exported("short"));
        VERIFY_STATUS(thaw("resume short --steps 100"), 0);
        QCOMPARE(exported("short"), weights);
        VERIFY_STATUS(thaw("replay short --out again"), 0);
        QCOMPARE(exported("again"), weights);
        QCOMPARE(exported("again", "m.csv"), exported("short", "m.csv"));
        VERIFY_STATUS(thaw("branch run --step 40 --out twig"), 0);
        QCOMPARE(summarizeRun(m_folder / "twig").stepsDone, 40);
        VERIFY_STATUS(thaw("resume twig"), 0);
        QCOMPARE(exported("twig"), weights);
        VERIFY_STATUS(thaw("export run --step 12 --checkpoint --to c.safetensors"), 0);
        VERIFY_STATUS(thaw("resume c.safetensors --out lone"), 0);
        QCOMPARE(exported("lone"), weights);
        VERIFY_STATUS(thaw("export lone --to full/steered.toml"), 0);
        VERIFY_STATUS(thaw("train full/steered.toml --out retrained --threads 1 --quiet"), 0);
        QCOMPARE(exported("retrained"), weights);
    }

    void anEditedExampleIsNotOverwritten() {
        VERIFY_STATUS(thaw("examples gan --to written"), 0);
        VERIFY_STATUS(thaw("examples gan --to written"), 0);
        m_folder.write("written/gan.toml", "mine");
        VERIFY_STATUS(thaw("examples gan --to written"), 2);
        QCOMPARE(bytesOf(m_folder / "written/gan.toml"), "mine");
    }

    void anExampleThatCannotBePrintedIsAFailure() {
        const Words words{"-c", "thaw examples gan > /dev/full"};
        VERIFY_STATUS(finish(*startProgram("bash", words, m_folder.path())), 1);
    }

    void figuresNeedNoDisplay() {
        QVERIFY(exported("run --dpi 60", "f.png").startsWith("\x89PNG"));
        QVERIFY(exported("run --plot gradients --step 50", "f.svg").contains("<svg"));
        QVERIFY(exported("run --plot timeline --width 90", "f.pdf").startsWith("%PDF"));
        const Words words{"-u", "XDG_RUNTIME_DIR", "thaw", "export", "run", "--to", "f.svg", "-q"};
        const Outcome quiet = finish(*startProgram("env", words, m_folder.path()));
        VERIFY_STATUS(quiet, 0);
        QCOMPARE(quiet.output + quiet.errors, "");
    }

    void checkFindsACutAndTrainWarnsOfIt() {
        const Outcome clean = thaw("check e.toml");
        VERIFY_STATUS(clean, 0);
        QVERIFY(clean.output.contains(QRegularExpression(R"(C\.bias +\[2\] +frozen +error)")));
        const Outcome cut = thaw("check " + referenceCase("routing-argmax-cuts"));
        VERIFY_STATUS(cut, 1);
        VERIFY_CONTAINS(cut.output, "\"straight_through\" }");
        const Outcome trained = thaw("train --out cut " + referenceCase("routing-argmax-cuts"));
        VERIFY_STATUS(trained, 0);
        QCOMPARE(trained.errors.count("Remedy"), 1);
        const Outcome later = thaw("check e.toml --set schedule.0.freeze=* --set schedule.0.at=7");
        VERIFY_STATUS(later, 1);
        VERIFY_CONTAINS(later.output, "At step 7: ");
    }

    void aDivergedRunEndsWithStatus1AndStaysFinite() {
        const Outcome outcome = thaw("train e.toml --out wild --threads 1 --set optimizer.type=sgd "
                                     "--set optimizer.learning_rate=1e12");
        VERIFY_STATUS(outcome, 1);
        VERIFY_CONTAINS(outcome.errors, "finite");
        VERIFY_STATUS(thaw("resume wild"), 1);
        VERIFY_STATUS(thaw("export wild --to wild.safetensors"), 0);
        for (const auto& [name, tensor] : readSafetensors(m_folder / "wild.safetensors").tensors) {
            QVERIFY(std::ranges::all_of(tensor.values, [](float x) { return std::isfinite(x); }));
        }
    }

    void predictAgreesForARunAndItsWeights() {
        Tensor x = Tensor::zeros({3, 4});
        x.values[5] = 1;
        writeNpy(m_folder / "x.npy", x);
        std::string text(kSteeredExperiment);
        m_folder.write("p.toml",
                       text.insert(text.find("layers ="), "weights = 'weights.safetensors'\n"));
        VERIFY_STATUS(thaw("predict run --input x=x.npy --to a.safetensors"), 0);
        VERIFY_STATUS(thaw("predict --input x=x.npy p.toml --to b.safetensors"), 0);
        QCOMPARE(bytesOf(m_folder / "a.safetensors"), bytesOf(m_folder / "b.safetensors"));
        QCOMPARE(readSafetensors(m_folder / "a.safetensors").tensors.at("C").shape, (Shape{3, 2}));
        VERIFY_CONTAINS(thaw("predict run --input x=x.npy --output A --to a.csv").output, "[3, 8]");
    }
};

QTEST_GUILESS_MAIN(CommandLineTest)
#include "command_line_test.moc"
