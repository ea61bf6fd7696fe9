#include "tests/support/errors.h"
#include "tests/support/trainers.h"

#include <QTest>

using namespace thaw;
using namespace thaw::test;

namespace {

constexpr const char* kLogitFields = R"(
x = { values = [[2, -1, 0], [0, 3, 1], [0.5, 0.25, -2], [1, 1.5, 4]] }
y = { values = [0, 2, 0, 1] }
p = { values = [[0.7, 0.2, 0.1], [0, 0, 1], [0.25, 0.5, 0.25], [0.1, 0.1, 0.8]] }
)";

/// "z" is the field x plus a variable, whose gradient is therefore the sum of the logits'.
std::string lossText(const std::string& loss, const std::string& layers = "",
                     const std::string& fields = kLogitFields, int batch = 4) {
    return fmt::format(R"([data.train]{0}[data.validation]{0}
[model]
layers = [
  {{ name = "offset", type = "parameter", shape = [3] }},
  {{ name = "z", type = "add", input = ["x", "offset"] }}, {1}
]
[[loss]]
name = "error"
{2}
[optimizer]
learning_rate = 0
[training]
shuffle = false
batch_size = {3}
)",
                       fields, layers, loss, batch);
}

std::string classLoss(const std::string& keys, const std::string& prediction = "z") {
    return fmt::format("type = \"cross_entropy\"\nprediction = \"{}\"\n{}", prediction, keys);
}

bool nearPyTorch(double got, double expected) {
    return std::abs(got - expected) < 2e-6;
}

} // namespace

class CrossEntropyTest : public QObject {
    Q_OBJECT

private slots:
    void valuesAndGradientsArePyTorchs_data() {
        QTest::addColumn<QString>("loss");
        QTest::addColumn<QString>("layers");
        QTest::addColumn<QList<double>>("expected"); // The loss, and then the gradient.
        const auto row = [](const char* name, const std::string& loss, const char* layers,
                            const QList<double>& expected) {
            QTest::newRow(name) << QString::fromStdString(loss) << QString(layers) << expected;
        };
        const QList<double> plain{1.3961544, -0.1332076, 0.0942093, 0.0389983};
        const std::string y = "target = \"y\"\n";
        const std::string p = "target = \"p\"\n";
        const std::string weights = "class_weights = [1, 2, 0.5]\n";
        row("plain", classLoss(y), "", plain);
        row("weights", classLoss(y + weights), "", {1.5830150, -0.1132997, -0.2161198, 0.3294195});
        row("smoothing", classLoss(y + "label_smoothing = 0.2"), "",
            {1.4753212, -0.0998742, 0.0775426, 0.0223316});
        row("balanced", classLoss(y + "class_weights = \"balanced\"\nlabel_smoothing = 0.1"), "",
            {1.7563232, -0.0484926, 0.0377740, 0.0107186});
        row("probabilities", classLoss(p), "", {1.2961544, 0.1042924, 0.1442093, -0.2485017});
        row("all at once", classLoss(p + weights + "label_smoothing = 0.2"), "",
            {1.3857837, 0.1611292, -0.1537326, -0.0073966});
        row("softmax", classLoss(y, "out"), R"({ name = "out", type = "softmax" })", plain);
        row("activation", classLoss(y, "head"),
            R"({ name = "head.out", type = "identity", activation = "softmax" })", plain);
        row("called", classLoss(y, "again"),
            R"({ name = "out", type = "softmax" }, { name = "again", call = "out", input = "z" })",
            plain);
        row("moved about", classLoss(y, "flat"),
            R"({ name = "tall", type = "reshape", shape = [3, 1] },
               { name = "out", type = "softmax", axis = 1 },
               { name = "wide", type = "transpose", axes = [0, 2, 1] },
               { name = "flat", type = "flatten" })",
            plain);
        const std::string binary = "type = \"binary_cross_entropy\"\nprediction = \"out\"\n";
        row("sigmoid", binary + p, R"({ name = "out", type = "sigmoid" })",
            {0.9790086, 0.1403596, 0.1501056, 0.0151896});
        row("part of a sigmoid", binary + "target = 1",
            R"({ name = "all", type = "sigmoid" }, { name = "out", type = "slice", stop = 1 })",
            {0.4018535, -0.3164213, 0, 0});
        // These two are from the formulas, in double precision.
        row("mean of softmaxes", classLoss(y, "out"),
            R"({ name = "a", type = "softmax" },
               { name = "b", type = "scale", factor = 2, input = "z", activation = "softmax" },
               { name = "both", type = "stack", input = ["a", "b"], axis = 1 },
               { name = "out", type = "mean", axis = 1 })",
            {1.6463882, -0.1596435, 0.1494109, 0.0102326});
        const std::string two = R"({ name = "a", type = "softmax" },
            { name = "b", type = "scale", factor = 2, input = "z", activation = "softmax" },)";
        const QList<double> mean{1.6463882, -0.1596435, 0.1494109, 0.0102326};
        row("halved sum of softmaxes", classLoss(y, "out"),
            (two + R"({ name = "sum", type = "add", input = ["a", "b"] },
                      { name = "out", type = "scale", divisor = 2 })")
                .c_str(),
            mean);
        row("softmaxes weighed by a gate", classLoss(y, "out"),
            (two + R"({ name = "both", type = "stack", input = ["a", "b"], axis = 1 },
                      { name = "none", type = "scale", factor = 0 },
                      { name = "gate", type = "softmax", axis = 1 },
                      { name = "each", type = "multiply", input = ["gate", "both"] },
                      { name = "out", type = "sum", axis = 1 })")
                .c_str(),
            mean);
        row("clamped softmax", classLoss(y, "out"),
            R"({ name = "a", type = "softmax" }, { name = "out", type = "clamp", min = 1e-7 })",
            plain);
        row("mean of a sigmoid", binary + "target = 0.25",
            R"({ name = "all", type = "sigmoid" }, { name = "out", type = "mean", keep = true })",
            {0.9683923, 0.1492666, 0.1002447, 0.0779672});
    }

    void aSigmoidThatIsStretchedIsLogitsAgain() {
        const auto lossWith = [](const char* layers) {
            const auto trainer = trainerFor(lossText(
                "type = 'binary_cross_entropy'\nprediction = 'out'\ntarget = 'p'", layers));
            trainer->step();
            return cell(*trainer, "loss/error");
        };
        QVERIFY(nearPyTorch(
            lossWith(R"({ name = "a", type = "sigmoid" },
                                        { name = "out", type = "scale", factor = 2, offset = -1 })"),
            lossWith(R"({ name = "out", type = "scale", factor = 0.5, activation = "tanh" })")));
    }

    void valuesAndGradientsArePyTorchs() {
        QFETCH(const QString, loss);
        QFETCH(const QString, layers);
        QFETCH(const QList<double>, expected);
        const auto trainer = trainerFor(lossText(loss.toStdString(), layers.toStdString()));
        const Floats gradient = trainer->stepper().gradients("total").at("offset").values;
        trainer->stepper().finishStep();
        QVERIFY(nearPyTorch(cell(*trainer, "loss/error"), expected[0]));
        QVERIFY(std::ranges::equal(gradient, expected.mid(1), nearPyTorch));

        // Validation gives the loss of the whole set, however that falls into batches.
        const auto split =
            trainerFor(lossText(loss.toStdString(), layers.toStdString(), kLogitFields, 3));
        split->step();
        split->validate();
        QVERIFY(nearPyTorch(cell(*split, "validation/error"), expected[0]));
    }

    void theClassesMayLieOnAnyAxis() {
        const auto trainer = trainerFor(lossText(
            classLoss(
                "target = \"y\"\naxis = 1\nclass_weights = \"balanced\"\nlabel_smoothing = 0.1",
                "turned"),
            R"({ name = "turned", type = "transpose", axes = [0, 2, 1] })", R"(
x = { values = [[[2, -1, 0], [0, 3, 1]], [[0.5, 0.25, -2], [1, 1.5, 4]]] }
y = { values = [[0, 2], [0, 1]] }
)"));
        const Floats gradient = trainer->stepper().gradients("total").at("offset").values;
        trainer->stepper().finishStep();
        QVERIFY(nearPyTorch(cell(*trainer, "loss/error"), 1.7563232));
        QVERIFY(std::ranges::equal(gradient, std::array{-0.0484926, 0.0377740, 0.0107186},
                                   nearPyTorch));
        QCOMPARE(cell(*trainer, "accuracy/error"), 0.5F);
    }

    void badSettingsAreRefused() {
        const auto refusal = [](const std::string& keys) {
            return errorOf([&] { trainerFor(lossText(classLoss(keys))); });
        };
        VERIFY_CONTAINS(refusal("target = \"y\"\nclass_weights = [1, 2]"), "a list of 3 numbers");
        VERIFY_CONTAINS(refusal("target = \"y\"\nclass_weights = [0, 0, 0]"), "above 0");
        VERIFY_CONTAINS(refusal("target = 1\nclass_weights = \"balanced\""), "must be a field");
        VERIFY_CONTAINS(refusal("target = \"y\"\nlabel_smoothing = 2"), "label_smoothing");
        VERIFY_CONTAINS(refusal("target = \"x\""), "example 1 include -1");
    }
};

QTEST_GUILESS_MAIN(CrossEntropyTest)
#include "cross_entropy_test.moc"
