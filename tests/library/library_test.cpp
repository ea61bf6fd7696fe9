#include "tests/support/errors.h"
#include "tests/support/paths.h"
#include "tests/support/program.h"
#include "tests/support/scratch.h"
#include "tests/support/steered_experiment.h"

#include <QTest>

#include <thaw/thaw.h>

using namespace thaw::test;
using thaw::Training;

class LibraryTest : public QObject {
    Q_OBJECT

    Scratch m_folder;
    std::filesystem::path m_file = m_folder.write("e.toml", kSteeredExperiment);
    thaw::TrainingOptions m_options{.threads = 1};

    QByteArray weightsOf(const Training& training) const {
        training.saveWeights(m_folder / "w.safetensors");
        return bytesOf(m_folder / "w.safetensors");
    }

private slots:
    void wholeStepsHalvesAndTheProgramAgree() {
        Training whole(m_file, m_options);
        Training halves(m_file, m_options);
        while (!whole.finished()) {
            whole.step();
            halves.applyGradients(halves.gradients());
            halves.finishStep();
            QCOMPARE(halves.metric("loss/error"), whole.metric("loss/error"));
        }
        QCOMPARE(weightsOf(halves), weightsOf(whole));
        VERIFY_STATUS(runThaw({"train", "e.toml", "--out", "r", "--threads", "1"}, m_folder.path()),
                      0);
        VERIFY_STATUS(runThaw({"export", "r", "--to", "r.safetensors"}, m_folder.path()), 0);
        QCOMPARE(bytesOf(m_folder / "r.safetensors"), weightsOf(whole));
    }

    void rulesFireAndValidationRunsAsInTheProgram() {
        const auto file = m_folder.write("rule.toml", std::string(kSteeredExperiment) + R"(
            [[schedule]]
            when = { metric = "validation/error", below = 100, average = 2 }
            stop = true)");
        Training whole(file, m_options);
        Training halves(file, m_options);
        while (!whole.finished()) {
            whole.step();
        }
        QCOMPARE(whole.stepsDone(), 40);
        for (int step = 1; step <= 40; ++step) {
            halves.applyGradients(halves.gradients());
            halves.finishStep();
            QCOMPARE(halves.metric("validation/error").has_value(), step % 20 == 0);
        }
        halves.step();
        QVERIFY(halves.finished() && halves.stepsDone() == 40);
        QCOMPARE(halves.metric("validation/error"), whole.metric("validation/error"));
        QCOMPARE(whole.metric("epoch"), 40 * 7 / 40.0F);
        QCOMPARE(whole.metric("learning_rate/total"), 0.01F);
    }

    void heldAndDroppedVariablesKeepTheirBits() {
        Training training(m_file, m_options);
        const std::vector<float> a = training.variable("A.in.weight").values;
        const std::vector<float> b = training.variable("B.mid.weight").values;
        const std::vector<float> c = training.variable("C.weight").values;
        training.send(R"(freeze = ["A"])");
        thaw::Gradients gradients = training.gradients();
        QVERIFY(!gradients.contains("A.in.weight"));
        QCOMPARE(gradients.at("C.weight").shape, (std::vector<std::int64_t>{2, 6}));
        gradients.erase("B.mid.weight");
        training.applyGradients(gradients);
        training.finishStep();
        QCOMPARE(training.variable("A.in.weight").values, a);
        QCOMPARE(training.variable("B.mid.weight").values, b);
        QVERIFY(training.variable("C.weight").values != c);
        QVERIFY(!training.metric("grad_norm/A") && training.metric("grad_norm/C"));
        training.validate();
        QVERIFY(training.metric("validation/error"));
    }

    void aCheckpointGoesOn() {
        Training first(m_file, m_options);
        first.send(R"(rotate = ["A", "C"], every = 2)");
        first.step();
        first.saveCheckpoint(m_folder / "c.safetensors");
        Training second(m_folder / "c.safetensors");
        while (!second.finished()) {
            first.step();
            second.step();
        }
        QCOMPARE(weightsOf(second), weightsOf(first));
    }

    void mistakesThrowThePublicExceptions() {
        QVERIFY_THROWS_EXCEPTION(thaw::Failure, Training(m_folder / "gone.toml"));
        QVERIFY_THROWS_EXCEPTION(thaw::Failure, Training(m_file, {.kernels = "none"}));
        Training training(m_file, m_options);
        QVERIFY_THROWS_EXCEPTION(thaw::Failure, training.send("freeze = ['D']"));
        QVERIFY_THROWS_EXCEPTION(thaw::Failure, training.variable("A"));
        QVERIFY_THROWS_EXCEPTION(thaw::Failure, training.metric("loss"));
        QVERIFY_THROWS_EXCEPTION(thaw::Failure, training.gradients("other"));
        thaw::Gradients gradients = training.gradients();
        QVERIFY_THROWS_EXCEPTION(thaw::Failure, training.step());
        gradients.at("C.weight").values.pop_back();
        QVERIFY_THROWS_EXCEPTION(thaw::Failure, training.applyGradients(gradients));
        training.finishStep();
        QVERIFY_THROWS_EXCEPTION(thaw::Failure, training.send("loss_weight = { error = 1e300 }"));
        training.send("loss_weight = { error = 1e30 }");
        training.send("learning_rate = 1e30");
        QVERIFY_THROWS_EXCEPTION(thaw::Diverged, training.step());
        QCOMPARE(training.stepsDone(), 1);
    }

    void theExampleBuildsAgainstTheInstalledLibrary() {
        const std::string script = R"(
            cmake --install "$1" --component library --prefix prefix
            cmake -S "$2" -B example -DCMAKE_PREFIX_PATH="$PWD/prefix" -DCMAKE_CXX_FLAGS="$3"
            cmake --build example
            thaw examples two-branches --to .
            example/take_turns two-branches.toml > loss)";
        VERIFY_STATUS(
            finish(*startProgram("bash",
                                 {"-ec", script, "bash", buildFolder(),
                                  sourceFolder() / "docs/library-example", sanitizerFlags()},
                                 m_folder.path())),
            0);
        // Either branch alone would leave a loss above 10.
        const double loss = bytesOf(m_folder / "loss").trimmed().toDouble();
        QVERIFY2(loss > 0 && loss < 0.01, qPrintable(QString::number(loss)));
    }

private:
    /// A program must be built with the sanitizer of the library that it loads.
    static std::string sanitizerFlags() {
        const QString cache = bytesOf(buildFolder() / "CMakeCache.txt");
        const QString names =
            QRegularExpression("THAW_SANITIZE:STRING=(.*)").match(cache).captured(1);
        return names.isEmpty() ? "" : "-fsanitize=" + names.toStdString();
    }
};

QTEST_GUILESS_MAIN(LibraryTest)
#include "library_test.moc"
