#include "core/engine/train/predictor.h"
#include "tests/support/errors.h"
#include "tests/support/trainers.h"

#include <QTest>

using namespace thaw;
using namespace thaw::test;

namespace {

/// Layers on the fields x [6, 3], y [6, 2] and label, with the loss Lb of B against y.
std::string modelOf(const std::string& layers, const std::string& rest = {}) {
    return fmt::format(R"(data.train.x = {{ generate = "normal", count = 6, shape = [3] }}
        data.train.y = {{ generate = "normal", count = 6, shape = [2] }}
        data.train.label = {{ values = [0, 1, 2, 0, 1, 5] }}
        model.layers = [{}]
        [[loss]]
        name = "Lb"
        type = "mse"
        prediction = "B"
        target = "y"
        {})",
                       layers, rest);
}

std::string through(const std::string& middle) {
    return fmt::format(R"({{ name = "A.scores", type = "dense", units = 4, input = "x" }},
        {{ name = "A.choice", {} }}, {{ name = "B", type = "dense", units = 2 }})",
                       middle);
}

std::vector<Finding::Kind> kindsOf(const Trainer& trainer) {
    std::vector<Finding::Kind> kinds;
    for (const Finding& finding : trainer.findings()) {
        kinds.push_back(finding.kind);
    }
    return kinds;
}

std::string divergenceOf(Trainer& trainer) {
    try {
        trainer.step();
    } catch (const Divergence& divergence) {
        return divergence.layer() + ": " + divergence.what();
    }
    return "none";
}

} // namespace

class DiagnosisTest : public QObject {
    Q_OBJECT

private slots:
    void aCutNamesLayerLossAndVariablesAndHasARemedy() {
        const auto trainer = trainerFor(modelOf(through(R"(type = "argmax")")));
        const Status status = trainer->status();
        QCOMPARE(status.findings.size(), 1);
        QCOMPARE(
            QString::fromStdString(status.findings[0].message),
            R"(The argmax layer "A.choice" cuts the gradient of loss "Lb", so A.scores.weight )"
            "and A.scores.bias get none from it.");
        QCOMPARE(status.variables[0].role, Role::NoGradient);
        QCOMPARE(status.flows[0], std::vector({Flow::Cut, Flow::Cut, Flow::Updates}));

        trainer->apply(status.findings[0].remedy.value());
        QVERIFY(trainer->findings().empty());
        trainer->apply(Command("trains", Names{"A"}));
        QCOMPARE(trainer->status().flows[0],
                 std::vector({Flow::Updates, Flow::PassesThrough, Flow::PassesThrough}));
    }

    void anArgmaxBeforeAnEmbeddingHasTheSameRemedy() {
        const auto gradientThrough = [](const std::string& lookUp, const std::string& rest) {
            const auto trainer = trainerFor(modelOf(
                R"({ name = "A.scores", type = "dense", units = 4, input = "x" },
                   { name = "A.choice", type = "argmax" },)" +
                    lookUp +
                    R"({ name = "flat", type = "flatten" }, { name = "B", type = "dense", units = 2 })",
                rest));
            trainer->apply(trainer->findings().at(0).remedy.value());
            trainer->step();
            return trainer->findings().empty() ? cell(*trainer, "grad_norm/A") : 0;
        };
        const std::string lookUp =
            R"({ name = "codes", type = "embedding", count = 4, units = 3 },)";
        const auto norm = gradientThrough(lookUp, "");
        QVERIFY(norm > 0);
        QCOMPARE(
            gradientThrough(lookUp, "[[objective]]\nname = 'a'\nlosses = ['Lb']\ntrains = ['A']"),
            norm);
    }

    void aCutIsFoundEvenIfAnotherLossTrainsTheLayer() {
        const auto trainer = trainerFor(modelOf(through(R"(type = "round")"), R"([[loss]]
            name = "La"
            type = "mse"
            prediction = "A.scores"
            target = 0)"));
        QCOMPARE(kindsOf(*trainer), std::vector{Finding::Kind::Cut});
        QCOMPARE(trainer->status().variables[0].role, Role::Training);
        trainer->apply(Command("disable", Names{"Lb"}));
        QVERIFY(trainer->findings().empty());
    }

    void stopGradientIsShownButIsNoFinding() {
        const Status status = trainerFor(modelOf(through(R"(type = "stop_gradient")")))->status();
        QVERIFY(status.findings.empty());
        QCOMPARE(status.cuts.size(), 1);
        QVERIFY(status.cuts[0].intended);
    }

    void idlenessIsReported() {
        using enum Finding::Kind;
        const auto trainer = trainerFor(modelOf(through(R"(type = "tanh")")));
        trainer->apply(Command("freeze", Names{"*"}));
        QCOMPARE(kindsOf(*trainer), std::vector{AllFrozen});
        trainer->apply(Command("unfreeze", Names{"A"}));
        trainer->apply(Command("trains", Names{"B"}));
        QCOMPARE(kindsOf(*trainer), std::vector{NothingToUpdate});
        trainer->apply(Command("disable", Names{"Lb"}));
        QCOMPARE(kindsOf(*trainer), std::vector{NoLoss});
        trainer->step();
        QVERIFY(cell(*trainer, "loss/Lb") > 0);
    }

    void aGradientThatStaysZeroIsReported() {
        const auto trainer = trainerFor(modelOf(through(R"(type = "clamp", max = -50)")));
        takeSteps(*trainer, 99);
        QVERIFY(trainer->findings().empty());
        trainer->step();
        QCOMPARE(kindsOf(*trainer), std::vector{Finding::Kind::ZeroGradient});
        QCOMPARE(trainer->findings()[0].layer, "A.scores");
    }

    void aPerfectFitIsNoFinding() {
        const auto trainer = trainerFor(R"(data.train.x = { values = [[1, 2]] }
            model.layers = [{ name = "p", type = "parameter", shape = [2] },
                            { name = "out", type = "add", input = ["x", "p"] }]
            loss = [{ name = "error", type = "mse", prediction = "out", target = "x" }])");
        takeSteps(*trainer, 120);
        QCOMPARE(cell(*trainer, "grad_norm/p"), 0.0F);
        QVERIFY(trainer->findings().empty());
    }

    void aStepThatDivergesLeavesNoTrace() {
        const auto trainer = trainerFor(modelOf(
            through(R"(type = "batch_norm")") + R"(, { name = "bad", type = "log", input = "A" })",
            R"([[loss]]
            name = "broken"
            type = "mse"
            prediction = "bad"
            target = 0
            enabled = false
            [[objective]]
            name = "first"
            losses = ["Lb"]
            [[objective]]
            name = "second"
            losses = ["broken"])"));
        takeSteps(*trainer, 2); // A disabled loss never stops a run.
        trainer->apply(Command("enable", Names{"broken"}));
        const BackendState before = trainer->state();
        QCOMPARE(QString::fromStdString(divergenceOf(*trainer)),
                 R"(bad: objective "second" diverged in step 3: the first numbers that are not )"
                 R"(finite are in the value of layer "bad")");
        QVERIFY(trainer->state() == before);
    }

    void aGradientThatIsNotFiniteIsNamed() {
        const auto trainer =
            trainerFor(modelOf(through(R"(type = "scale", factor = 0, activation = "sqrt")")));
        VERIFY_CONTAINS(QString::fromStdString(divergenceOf(*trainer)),
                        R"(in the gradient of layer "A.choice")");
    }

    void silenceGivesAFiniteSiSdr() {
        const auto trainer = trainerFor(R"(
            loss = [{ name = "both", type = "si_sdr", prediction = "out", target = "silent" },
                    { name = "estimate", type = "si_sdr", prediction = "out", target = "sound" },
                    { name = "target", type = "si_sdr", prediction = "loud", target = "silent" }]
            data.train.silent = { values = [[0, 0, 0, 0]] }
            data.train.sound = { values = [[1, -2, 3, 0]] }
            model.layers = [{ name = "zeros", type = "parameter", shape = [1, 4] },
                            { name = "out", type = "add", input = ["silent", "zeros"] },
                            { name = "loud", type = "add", input = ["sound", "zeros"] }])");
        trainer->step();
        QVERIFY(std::isfinite(cell(*trainer, "objective/total")));
        QVERIFY(std::isfinite(cell(*trainer, "grad_norm/zeros")));
    }

    void validationSeesEachExampleOnce() {
        const auto trainer = trainerFor(R"(
            loss = [{ name = "error", type = "mae", prediction = "same", target = 0 },
                    { name = "class", type = "cross_entropy", prediction = "same", target = 0 }]
            data.train.x = { values = [[0, 0], [0, 0]] }
            data.validation.x = { values = [[2, 0], [0, 4], [8, 0], [16, 0], [0, 70]] }
            model.layers = [{ name = "same", type = "dropout", input = "x" }])");
        trainer->step();
        trainer->validate();
        QCOMPARE(cell(*trainer, "validation/error"), 10.0F);
        QCOMPARE(cell(*trainer, "validation_accuracy/class"), 0.6F);
    }

    void predictionNeedsOnlyWhatItsOutputDependsOn() {
        const auto trainer = trainerFor(modelOf(
            through(R"(type = "gelu")") + R"(, { name = "C", type = "add", input = ["B", "y"] })"));
        trainer->step();
        TensorMap inputs = trainer->data()->examples(Split::Train, 0, 45);
        const Tensor expected = trainer->evaluate(inputs, {"B"}).at("B");
        inputs.erase("y");
        QVERIFY(predict(trainer->experiment(), trainer->weights(), inputs, "B") == expected);
        VERIFY_CONTAINS(errorOf([&] { predict(trainer->experiment(), {}, inputs, ""); }),
                        R"(layer "C": it needs the field "y")");
    }

    void badModelsAreRefused_data() {
        QTest::addColumn<QString>("middle");
        QTest::addColumn<QString>("message");
        const std::vector<std::pair<const char*, const char*>> rows{
            {R"(type = "dens")",
             R"(test.toml:6: layer "A.choice": unknown type "dens"; did you mean "dense"?)"},
            {R"(type = "dense", unit = 3)", R"(did you mean "units"?)"},
            {R"(type = "dense")", R"(the key "units" is missing)"},
            {R"(type = "dense", units = 0)", R"("units" must be a whole number from 1)"},
            {R"(type = "relu", activation = "dense")", R"(unknown activation "dense")"},
            {R"(type = "relu", input = "B")", R"("B" must come earlier)"},
            {R"(type = "relu", input = "A.score")", R"(did you mean "A.scores"?)"},
            {R"(type = "add", input = ["x", "y"])",
             "the shapes [6, 3] and [6, 2] do not broadcast"},
            {R"(type = "add", input = ["x"])", "add takes at least 2 inputs, found 1"},
            {R"(type = "conv2d", channels = 2, kernel = 3)",
             "[batch, channels, height, width], found [6, 4]"},
            {R"(type = "mean", axis = 0)", "the batch axis"},
            {R"(type = "reshape", shape = [3])", "has 4 numbers"},
            {R"(type = "reshape", shape = [2, 2])",
             R"(loss "Lb": the prediction has the shape [6, 2, 2] and the target [6, 2])"},
            {R"(call = "A")", "must come earlier"},
            {R"(call = "A.scores")", R"("A.scores.weight" needs the shape [4, 4] here)"},
            {R"(type = "embedding", count = 3, units = 2, input = "label")", "5"},
            {R"(type = "dense", units = 300_000_000 }, { name = "huge", type = "dense", units = 1_000_000)",
             "of memory"},
        };
        for (const auto& [middle, message] : rows) {
            QTest::newRow(middle) << middle << message;
        }
    }

    void badModelsAreRefused() {
        QFETCH(QString, middle);
        QFETCH(QString, message);
        VERIFY_CONTAINS(errorOf([&] { trainerFor(modelOf(through(middle.toStdString()))); }),
                        message);
    }

    void aBadCommandChangesNothing() {
        const auto trainer = trainerFor(modelOf(through(R"(type = "tanh")")));
        const BackendState before = trainer->state();
        VERIFY_CONTAINS(errorOf([&] { trainer->apply(Command("freeze", Names{"B", "A.scors"})); }),
                        R"("A.scors" selects no layer or variable; did you mean "A.scores"?)");
        VERIFY_CONTAINS(errorOf([&] {
                            trainer->apply(
                                Command("gradient", Value::Table{{"B", "straight_through"}}));
                        }),
                        "no argmax or round layer");
        QVERIFY(trainer->state() == before);
    }
};

QTEST_GUILESS_MAIN(DiagnosisTest)
#include "diagnosis_test.moc"
