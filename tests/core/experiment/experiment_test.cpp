#include "core/experiment/experiment.h"
#include "core/experiment/paths.h"
#include "core/formats/toml.h"
#include "tests/support/errors.h"
#include "tests/support/steered_experiment.h"

#include <QTest>

using namespace thaw;
using thaw::test::errorOf;
using thaw::test::kSteeredExperiment;

namespace {

const std::string kBareModel = "[model]\nlayers = [{ name = \"a\", type = \"relu\" }]\n";

Experiment steeredWith(const Names& overrides) {
    return parseExperiment(kSteeredExperiment, "/nowhere/e.toml", overrides);
}

} // namespace

class ExperimentTest : public QObject {
    Q_OBJECT

private slots:
    void defaultsAreThoseOfTheManual() {
        const Experiment experiment = parseExperiment(kBareModel, "/nowhere/bare.toml");
        QCOMPARE(experiment.name, "bare");
        QCOMPARE(experiment.training.batchSize, 32);
        QVERIFY(experiment.training.shuffle && !experiment.training.steps);
        const ObjectiveSpec total = steeredWith({}).objectives.at(0);
        QCOMPARE(total.name, "total");
        QCOMPARE(total.losses, Names{"error"});
        QCOMPARE(total.optimizer.warmupSteps, 30);
    }

    void mistakesNameTheirLine_data() {
        QTest::addColumn<QString>("text");
        QTest::addColumn<QString>("message");
        const QString loss = "[[loss]]\nname = 'l'\n";
        const auto row = [](const QString& text, const char* message) {
            QTest::newRow(message) << text << message;
        };
        row("[trainig]", R"(:3: unknown key "trainig" in the experiment; did you mean "training")");
        row("[training]\nbatchsize = 3", R"(:4: unknown key "batchsize" in [training]; did you)");
        row("[training]\nsteps = -1", R"(:4: "steps" must be a whole number of at least 0)");
        row("[training]\nvalidation_split = 1", R"(:4: "validation_split" must be below 1)");
        row("[data]\nx = 'x.npy'", R"(:4: unknown key "x" in [data])");
        row("[data.train]\nx = 3", R"(:4: "x" must be a file's name)");
        row("[loss]\nname = 'l'", ":3: expected [[loss]] with double brackets");
        row("[[loss]]\nnmae = 'l'", R"(:4: unknown key "nmae" in a loss; did you mean "name")");
        row(loss + loss, R"(:6: "l" is already the name of a loss)");
        row(loss + "[[objective]]\nname = 'o'\nlosses = ['L']", R"(:7: unknown loss "L"; did)");
        row(loss + "[[objective]]\nname = 'a@b'", R"(:6: "name" must be without "@")");
        row("[[schedule]]\nfreeze = ['a']", R"(:3: the key "at" is missing)");
        row("[[schedule]]\nat = 1", ":3: expected a command");
        row("[[schedule]]\nat = 1\nfreze = ['a']", R"(did you mean "freeze")");
        row("[[schedule]]\nat = 1\nfreeze = 'a'\nunfreeze = 'a'", ":6: expected one command");
        row("[[schedule]]\nat = 1\nfreeze = 'a'\nevery = 2",
            R"(:6: the command "freeze" takes no)");
        row("[[schedule]]\nat = 1\nrotate = ['a']\nevery = 0", R"(:6: "every" must be)");
        row("[[schedule]]\nat = 1\nlearning_rate = nan", R"(:5: "learning_rate" must be a finite)");
        row("[[schedule]]\nat = 1\ngradient = { a = 'straight' }", R"(mean "straight_through")");
    }

    void mistakesNameTheirLine() {
        QFETCH(QString, text);
        QFETCH(QString, message);
        VERIFY_CONTAINS(
            errorOf([&] { parseExperiment(kBareModel + text.toStdString(), "e.toml"); }), message);
    }

    void aLaterFormatIsNamedBeforeItsKeys() {
        VERIFY_CONTAINS(errorOf([] { parseExperiment("new = 1\nformat = 2", "e.toml"); }),
                        "e.toml:2: format 2 is from a later version");
    }

    void theScheduleIsOrderedByStepAndThenByLine() {
        const Experiment experiment =
            parseExperiment("schedule = [{ at = 5, freeze = 'a' }, { at = 0, freeze = 'b' }, "
                            "{ at = 5, unfreeze = 'a' }]\n" +
                                kBareModel,
                            "e.toml");
        Names words;
        for (const ScheduleEntry& entry : experiment.schedule) {
            words.push_back(describe(entry.command));
        }
        QCOMPARE(words, (Names{"Froze b", "Froze a", "Thawed a"}));
    }

    void overridesReachTablesAndLists() {
        const Experiment experiment = steeredWith(
            {"optimizer.learning_rate=0.5", "optimizer.type=sgd", "model.layers.A.in.units=3",
             "loss.error.weight=2", "schedule[0].freeze=[\"A\"]", "schedule.1.at=1e3", "name=12"});
        QCOMPARE(experiment.objectives[0].optimizer.learningRate, 0.5);
        QCOMPARE(experiment.objectives[0].optimizer.type, "sgd");
        QCOMPARE(experiment.model.layers[0].at("units").asInteger(), 3);
        QCOMPARE(experiment.losses[0].weight, 2.0);
        QCOMPARE(describe(experiment.schedule.front().command), "Froze A");
        QCOMPARE(experiment.schedule.back().at, 1000);
        QCOMPARE(experiment.name, "12");
        QCOMPARE(steeredWith({"seed=010"}).seed, 10);
        QCOMPARE(steeredWith({"loss.error.weight=.25"}).losses[0].weight, 0.25);
    }

    void badOverridesAreNamed() {
        const auto errorWith = [](const char* word) {
            return errorOf([&] { steeredWith({word}); });
        };
        VERIFY_CONTAINS(errorWith("seed"), "--set seed: expected KEY=VALUE");
        VERIFY_CONTAINS(errorWith("seed="), "expected a value");
        VERIFY_CONTAINS(errorWith("seed.x=1"), "single value");
        VERIFY_CONTAINS(errorWith("seed=many"), "--set seed=many: \"seed\" must be");
        VERIFY_CONTAINS(errorWith("optimiser.eps=1"), "--set optimiser.eps=1: unknown key");
        VERIFY_CONTAINS(errorWith("loss.eror.weight=1"), "did you mean \"error\"");
        VERIFY_CONTAINS(errorWith("schedule.9.at=1"), "has no item 9");
        VERIFY_CONTAINS(errorWith("schedule.0.freeze=[A"), "broken TOML");
    }

    void pathsBecomeAbsoluteAndCanBeMoved() {
        Experiment experiment = parseExperiment(
            "[data.train]\nx = '../t.csv'\ny = { file = '/nowhere/t.csv' }\nleft.z = 'z.npy'\n"
            "[model]\nweights = 'w.safetensors'\nlayers = [{ name = 'a', input = 'left.z' }]",
            "/nowhere/deep/e.toml");
        QCOMPARE(experiment.data.train[0].source.at("file").asString(), "/nowhere/t.csv");
        QCOMPARE(experiment.data.train[2].name, "left.z");
        QCOMPARE(experiment.model.weights->string(), "/nowhere/deep/w.safetensors");

        moveData(experiment.document, {"x=/new/t.csv"});
        const Value& fields = experiment.document.at("data").at("train");
        QCOMPARE(fields.at("y").at("file").asString(), "/new/t.csv");
        QCOMPARE(fields.at("left.z").at("file").asString(), "/nowhere/deep/z.npy");
        VERIFY_CONTAINS(errorOf([&] { moveData(experiment.document, {"X=a"}); }), "train.x");
    }

    void theWriterKeepsAPersonsLayout() {
        QCOMPARE(experimentText(steeredWith({}).document), std::string(kSteeredExperiment));
    }
};

QTEST_GUILESS_MAIN(ExperimentTest)
#include "experiment_test.moc"
