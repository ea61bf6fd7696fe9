// An import gives the file's function and its gradients, or is refused.
#include "core/base/files.h"
#include "core/formats/array_file.h"
#include "tests/core/onnx/imported.h"
#include "tests/core/onnx/onnx_text.h"
#include "tests/support/errors.h"
#include "tests/support/paths.h"
#include "tests/support/tensor_files.h"

#include <QTest>

using namespace thaw;
using namespace thaw::test;
namespace fs = std::filesystem;

namespace {

/// Exports with PyTorch's own results, such as tests/exports/export_steps.py writes.
fs::path casesFolder() {
    return sourceFolder() / "tests/core/onnx/cases";
}

bool nearCase(const Tensor& found, const Tensor& expected) {
    return std::ranges::equal(found.values, expected.values, [](float a, float b) {
        return a == b || std::abs(a - b) <= 2e-5F + 2e-4F * std::abs(b);
    });
}

QString refusalOfText(const std::string& text) {
    const Scratch scratch;
    return errorOf([&] { importBytes(scratch, onnxFromText(text)); });
}

} // namespace

class ExactImportTest : public QObject {
    Q_OBJECT

private slots:
    void casesGivePyTorchsResults_data() {
        QTest::addColumn<QString>("name");
        for (const fs::directory_entry& entry : fs::directory_iterator(casesFolder())) {
            const std::string name = entry.path().filename();
            QTest::newRow(name.c_str()) << QString::fromStdString(name);
        }
    }

    void casesGivePyTorchsResults() {
        QFETCH(QString, name);
        const fs::path folder = casesFolder() / name.toStdString();
        const Scratch scratch;
        const auto import = [&] { return importOnnx(folder / "model.onnx", scratch / "out"); };
        const QMap<QString, QString> refusals{
            {"masked-convolution",
             R"(Conv at node "/Conv": its weights are computed from conv.weight)"},
            {"mixes-the-batch",
             R"(ReduceMean at node "/ReduceMean": it works across the examples)"}};
        if (refusals.contains(name)) {
            VERIFY_CONTAINS(errorOf(import), refusals[name]);
            return;
        }
        const auto array = [&](const char* file) { return readArray(folder / file).toTensor(); };
        if (!fs::exists(folder / "y.npy")) {
            QVERIFY(nearCase(outputOf(import(), array("x.npy")), array("expected.npy")));
            return;
        }
        const TensorMap found = afterOneStep(import(), array("x.npy"), array("y.npy"));
        for (const auto& [key, expected] :
             readSafetensors(folder / "expected.safetensors").tensors) {
            QVERIFY2(key.ends_with("_tracked") ||
                         (found.contains(key) && nearCase(found.at(key), expected)),
                     key.c_str());
        }
    }

    void whatNoConverterReadsIsRefused() {
        const auto refusal = [](const std::string& node) {
            return refusalOfText(
                "g (float[N, 1, 2, 2] x) => (float y) <int64[4] s = {2, 1, 4, 3}> { y = " + node +
                " }");
        };
        VERIFY_CONTAINS(refusal("Relu<leak = 0.5>(x)"),
                        R"(Relu at node "y": its attribute "leak")");
        VERIFY_CONTAINS(refusal("Identity<twice = 1>(x)"), R"(its attribute "twice")");
        VERIFY_CONTAINS(refusal("Tanh(x, x)"), "its input 2 cannot be imported");
        VERIFY_CONTAINS(refusal(R"(Gelu<approximate = "sigmoid">(x))"),
                        R"("approximate" is "sigmoid")");
        VERIFY_CONTAINS(
            refusal(
                R"(Resize<mode = "linear", keep_aspect_ratio_policy = "not_larger">(x, , , s))"),
            "keep_aspect_ratio_policy");
    }

    void aFunctionsDefaultsCount() {
        const Scratch scratch;
        const ImportedModel model = importBytes(scratch, withFunctionDefault(onnxFromText(R"(
            g (float[N, 1] x) => (float y) { t = own.Leak(x) y = own.Leak<slope = 0.25>(t) }
            <domain: "own", opset_import: ["" : 17]>
            Leak <slope> (a) => (b) { b = LeakyRelu<alpha: float = @slope>(a) })"),
                                                                             "slope", 0.5F));
        QVERIFY(nearCase(outputOf(model, {{1, 1}, {-8}}), {{1, 1}, {-1}}));
    }

    void mixingIsFoundWithOneExample_data() {
        QTest::addColumn<QString>("nodes");
        QTest::newRow("softmax") << "y = Softmax<axis = 0>(x)";
        QTest::newRow("all axes") << "m = ReduceMax(x) y = Div(x, m)";
        QTest::newRow("flattened") << "f = Reshape(x, all) m = ReduceMean(f) y = Sub(x, m)";
        QTest::newRow("pairs") << "t = Transpose(x) p = MatMul(x, t) y = MatMul(p, x)";
        QTest::newRow("covariance") << "t = Transpose(x) p = MatMul(t, x) y = MatMul(x, p)";
        QTest::newRow("the first") << "f = Gather(x, first) y = Sub(x, f)";
    }

    void mixingIsFoundWithOneExample() {
        QFETCH(QString, nodes);
        for (const char* batch : {"1", "N"}) {
            VERIFY_CONTAINS(
                refusalOfText(fmt::format("g (float[{}, 4] x) => (float y) "
                                          "<int64[1] all = {{-1}}, int64 first = {{0}}> {{ {} }}",
                                          batch, nodes.toStdString())),
                "works across the examples of a batch");
        }
    }

    void theSizeOfTheBatchIsNoNumberToComputeWith() {
        VERIFY_CONTAINS(
            refusalOfText("g (float[N, 4] x) => (float y) "
                          "{ n = Shape<end = 1>(x) f = Cast<to = 1>(n) y = Div(x, f) }"),
            "depends on the size of the batch");
    }

    void aSizeIsFreeOnlyIfNoLayerDependsOnIt_data() {
        QTest::addColumn<QString>("nodes");
        QTest::addColumn<float>("expected"); // For 1, 2, 3; or 0 if that is refused.
        QTest::newRow("sum") << "y = ReduceSum(x, one)" << 6.0F;
        QTest::newRow("mean") << "y = ReduceMean<axes = [1]>(x)" << 2.0F;
        QTest::newRow("last") << "y = Gather<axis = 1>(x, last)" << 0.0F;
        QTest::newRow("cut off") << "c = Slice(x, zero, far, one) y = ReduceSum(c, one)" << 0.0F;
        QTest::newRow("by its length")
            << "n = Shape<start = 1>(x) f = Cast<to = 1>(n) s = ReduceSum(x, one) y = Div(s, f)"
            << 0.0F;
    }

    void aSizeIsFreeOnlyIfNoLayerDependsOnIt() {
        QFETCH(QString, nodes);
        QFETCH(float, expected);
        for (const char* length : {"T", "5"}) {
            const Scratch scratch;
            const ImportedModel model = importBytes(
                scratch,
                onnxFromText(fmt::format("g (float[N, {}] x) => (float y) <int64[1] one = {{1}}, "
                                         "int64[1] last = {{-1}}, "
                                         "int64[1] zero = {{0}}, int64[1] far = {{500}}> {{ {} }}",
                                         length, nodes.toStdString())));
            const Tensor x{{1, 3}, {1, 2, 3}};
            if (expected != 0) {
                QVERIFY(nearCase(outputOf(model, x), {{1, 1}, {expected}}));
            } else {
                VERIFY_CONTAINS(errorOf([&] { outputOf(model, x); }), "has fixed each free size");
            }
        }
    }

    void aFreeSizeCanBeGiven() {
        const Scratch scratch;
        const fs::path file = scratch.write("m.onnx", onnxFromText(R"(
            g (float[N, T] x) => (float y) <int64[1] last = {-1}> { y = Gather<axis = 1>(x, last) })"));
        QVERIFY(nearCase(outputOf(importOnnx(file, scratch / "out", {}, 3), {{1, 3}, {1, 2, 7}}),
                         {{1, 1}, {7}}));
    }

    void wholeNumbersAreExactOrRefused() {
        const Scratch scratch;
        const ImportedModel model = importBytes(scratch, onnxFromText(R"(
            g (float[N, 3] x) => (float y) { b = Cast<to = 3>(x) y = Add(b, b) })"));
        QVERIFY(nearCase(outputOf(model, {{1, 3}, {-1.9F, 100, 130}}), {{1, 3}, {-2, -56, 4}}));
        VERIFY_CONTAINS(
            refusalOfText(
                "g (int64[N, 3] x) => (int64 y) <int64 k = {2654435761}> { y = Mul(x, k) }"),
            "float32 does not hold exactly");
    }

    void aRowThatIsAllMaskedGivesZeros() {
        const Scratch scratch;
        const ImportedModel model = importBytes(scratch, onnxFromText(R"(
            g (float[N, 2] x) => (float y) { l = Log(x) s = Softmax(l) n = IsNaN(s)
                z = Constant<value_float = 0.0>() y = Where(n, z, s) })"));
        QVERIFY(nearCase(outputOf(model, {{3, 2}, {1, 3, 0, 0, 0, 2}}),
                         {{3, 2}, {0.25, 0.75, 0, 0, 0, 1}}));
    }

    void aPaddingRowStartsAsZeros() {
        const Experiment experiment = parseExperiment(R"(
            model.layers = [{ name = "e", type = "embedding", count = 2, units = 1, padding_idx = -1, input = "x" }]
            )",
                                                      "e.toml");
        const Tensor rows = predict(experiment, {}, {{"x", {{2}, {0, 1}}}}, "", {.threads = 1});
        QVERIFY(rows.values[0] != 0 && rows.values[1] == 0);
    }
};

QTEST_GUILESS_MAIN(ExactImportTest)
#include "exact_import_test.moc"
