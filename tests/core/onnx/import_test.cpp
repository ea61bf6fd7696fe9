#include "core/base/files.h"
#include "core/data/data.h"
#include "core/engine/train/predictor.h"
#include "core/engine/train/trainer.h"
#include "core/formats/array_file.h"
#include "tests/core/onnx/imported.h"
#include "tests/core/onnx/onnx_text.h"
#include "tests/support/errors.h"
#include "tests/support/paths.h"
#include "tests/support/scratch.h"
#include "tests/support/tensor_files.h"

#include <QTest>

#include <set>

using namespace thaw;
using namespace thaw::test;
namespace fs = std::filesystem;

namespace {

const CpuSettings kOneThread{.threads = 1};

/// Made by the scripts in tests/exports.
fs::path exported(const std::string& name) {
    return sourceFolder() / "tests/core/onnx/exports" / name;
}

std::string bytesOf(const std::string& name) {
    return readFile(exported(name + ".onnx"), 1 << 24);
}

Names exportNames() {
    std::set<std::string> names;
    for (const fs::directory_entry& entry : fs::directory_iterator(exported(""))) {
        if (entry.path().extension() == ".onnx") {
            names.insert(entry.path().stem());
        }
    }
    return {names.begin(), names.end()};
}

Tensor tensorOf(const Shape& shape, const QString& numbers) {
    Tensor tensor{shape, {}};
    for (const QString& number : numbers.split(' ')) {
        tensor.values.push_back(number.toFloat());
    }
    return tensor;
}

bool near(const Tensor& a, const Tensor& b) {
    return a.shape == b.shape && std::ranges::equal(a.values, b.values, [](float x, float y) {
               return std::abs(x - y) <= 1e-4F;
           });
}

/// "name:type name:type ...".
QString layersOf(const ImportedModel& model) {
    QStringList words;
    for (const Value& layer : model.document.at("model").at("layers").asArray()) {
        const Value* type = layer.find("type");
        words << QString::fromStdString(layer.at("name").asString() + ":" +
                                        (type != nullptr ? type->asString() : "call"));
    }
    return words.join(' ');
}

QString warningsOf(const ImportedModel& model) {
    return QString::fromStdString(fmt::format("{}", fmt::join(model.warnings, "\n")));
}

QString refusalOf(const std::string& bytes) {
    const Scratch scratch;
    const QString message = errorOf([&] { importBytes(scratch, bytes); });
    return fs::exists(scratch / "out") ? "something was written" : message;
}

} // namespace

class ImportTest : public QObject {
    Q_OBJECT

private slots:
    void exportsMatchTheirSourceAndTrain_data() {
        QTest::addColumn<QString>("name");
        for (const std::string& name : exportNames()) {
            QTest::newRow(name.c_str()) << QString::fromStdString(name);
        }
    }

    void exportsMatchTheirSourceAndTrain() {
        QFETCH(QString, name);
        const std::string source = name.section('.', 0, 0).toStdString();
        const Scratch scratch;
        const ImportedModel model = importBytes(scratch, bytesOf(name.toStdString()));
        QVERIFY(near(outputOf(model, readArray(exported(source + ".input.npy")).toTensor()),
                     readArray(exported(source + ".output.npy")).toTensor()));

        const Experiment experiment = loadExperiment(model.experimentFile);
        Trainer trainer(experiment, Data::load(experiment.data), kOneThread);
        const TensorMap start = trainer.weights();
        QCOMPARE(warningsOf(model).contains("export again"), !name.contains("kept"));
        if (name.contains("kept")) {
            TensorMap expected = readSafetensors(exported(source + ".safetensors")).tensors;
            std::erase_if(expected, [](auto& entry) { return entry.first.ends_with("_tracked"); });
            QVERIFY(start == expected);
        }
        QVERIFY(trainer.findings().empty());
        trainer.step();
        QVERIFY(trainer.weights() != start);
    }

    void patternsBecomeOrdinaryLayers_data() {
        QTest::addColumn<QString>("name");
        QTest::addColumn<QString>("layers");
        QTest::newRow("stacked") << "lstm.old_kept_free" << "rnn:lstm head:dense";
        QTest::newRow("unrolled") << "bilstm.new_kept" << "embed:embedding rnn:lstm head:dense";
        QTest::newRow("keras gates") << "keras_gru.fixed" << "gru:gru dense:dense";
        QTest::newRow("spelt out") << "mlp.old_kept_free"
                                   << "2:batch_norm 5:dense 6:layer_norm 8:dense";
        QTest::newRow("used twice") << "digits.new_kept" << "fc2:dense elu:elu fc2_2:call";
        for (const char* name : {"encoder.old_kept_free", "encoder.new_kept_free"}) {
            QTest::newRow(name) << name
                                << "encoder.layers.0.norm2:layer_norm "
                                   "encoder.layers.1.self_attn:attention "
                                   "encoder.layers.1.add:add";
        }
    }

    void patternsBecomeOrdinaryLayers() {
        QFETCH(QString, name);
        QFETCH(QString, layers);
        VERIFY_CONTAINS(layersOf(convertOnnx(exported(name.toStdString() + ".onnx"))), layers);
    }

    void equalTensorsStayApartAndTiedOnesTogether() {
        for (const char* name : {"encoder.old_kept_free.onnx", "encoder.new.onnx"}) {
            const ImportedModel model = convertOnnx(exported(name));
            QVERIFY(model.document.at("model").find("tie") == nullptr);
            QVERIFY(!layersOf(model).contains("call"));
        }
        QVERIFY(
            convertOnnx(exported("own_attention.new_kept.onnx")).document.at("model").at("tie") ==
            Value(Value::Table{{"head.weight", "tokens.weight"}}));
    }

    void weightsWithOddNamesKeepThem() {
        const Scratch scratch;
        const ImportedModel model = importBytes(scratch, onnxFromText(R"(
            g (float[N, 1] x) => (float y) <float[2, 1] in_weight = {1, 2}, float[2] in_bias = {3, 4}>
            { y = Gemm<transB = 1>(x, in_weight, in_bias) })"));
        QVERIFY(weightsOf(model) == TensorMap({{"in_weight", tensorOf({2, 1}, "1 2")},
                                               {"in_bias", tensorOf({2}, "3 4")}}));
    }

    void warnsOfBiasesThatAnOptimizerMixedUp() {
        const Scratch scratch;
        const ImportedModel model = importBytes(scratch, asOptimized(onnxFromText(R"(
            g (float[N, 1, 2] x) => (float y)
            <float[1, 1, 1] v = {1}, float[1, 1, 1] w = {2}, float[1] x_bias = {3}>
            { a = Conv(x, v, x_bias) b = Conv(x, w, x_bias)
              y = Add(a, b) })")));
        VERIFY_CONTAINS(warningsOf(model), "the bias of another convolution");
    }

    void describesInputsAndHeads() {
        const ImportedModel tokens = convertOnnx(exported("bilstm.old_kept.onnx"));
        QCOMPARE(tokens.inputs.at(0).shape, Shape{7});
        QCOMPARE(tokens.inputs.at(0).indices, 20);
        const ImportedModel digits = convertOnnx(exported("digits.new_kept.onnx"));
        QCOMPARE(digits.outputs.at(0).layer, "log_softmax");
        QCOMPARE(digits.outputs.at(0).head, "out");
        QCOMPARE(digits.outputs.at(0).shape, Shape{10});
    }

    /// Each takes the examples [[1, -2, 3], [-4, 5, 6]] and gives y.
    void operators_data() {
        QTest::addColumn<QString>("constants");
        QTest::addColumn<QString>("nodes");
        QTest::addColumn<QString>("expected");
        const auto row = [](const char* name, const char* constants, const char* nodes,
                            const char* expected) {
            QTest::newRow(name) << constants << nodes << expected;
        };
        row("flip", "int64[1] a = {-1}, int64[1] b = {-9}", "y = Slice(x, a, b, a, a)",
            "3 -2 1 6 5 -4");
        row("pick", "int64[3] i = {2, 0, 1}", "y = Gather<axis = 1>(x, i)", "3 1 -2 6 -4 5");
        row("tile", "int64[2] r = {1, 2}", "y = Tile(x, r)", "1 -2 3 1 -2 3 -4 5 6 -4 5 6");
        row("pad and crop", "int64[4] p = {0, 2, 0, -1}", "y = Pad<mode = \"edge\">(x, p)",
            "1 1 1 -2 -4 -4 -4 5");
        row("largest", "", "y = ReduceMax<axes = [1]>(x)", "3 6");
        row("sum", "int64[1] a = {1}", "y = ReduceSum(x, a)", "2 7");
        row("choose", "float z = {2}", "c = Greater(x, z) n = Neg(x) y = Where(c, x, n)",
            "-1 2 3 4 5 6");
        row("least of two", "", "n = Neg(x) y = Min(x, n)", "-1 -2 -3 -4 -5 -6");
        row("bare matrix", "float[3, 1] W = {1, 10, 100}", "y = MatMul(x, W)", "281 646");
        row("bare matrix, transposed", "float[2, 3] W = {1, 0, 0, 0, 1, 1}, float[2] b = {1, 2}",
            "y = Gemm<transB = 1>(x, W, b)", "2 3 -3 13");
        row("place of the largest", "", "n = Neg(x) y = ArgMax<axis = 1>(n)", "1 0");
        row("scalar parameter", "float gain = {2}", "y = Mul(gain, x)", "2 -4 6 -8 10 12");
        row("gemm", "float[1, 3] weight = {1, 1, 1}, float[1] bias = {4}",
            "y = Gemm<transB = 1, alpha = 2.0, beta = 0.5>(x, weight, bias)", "6 16");
        row("named whole numbers", "int64[3] mask = {1, 0, 2}", "y = Mul(x, mask)",
            "1 0 6 -4 0 12");
        row("scattered constant", "int64[2, 1] i = {-1, 0}",
            "c = Constant<value = float[3] {1, 1, 1}>() v = Constant<value = float[2] {2, 3}>() "
            "s = ScatterND(c, i, v) y = Mul(x, s)",
            "3 -2 6 -12 5 12");
        row("known branch", "int64 one = {1}",
            "c = Equal(one, one) y = If(c) <then_branch = a () => (float t) { t = Abs(x) }, "
            "else_branch = b () => (float e) { e = Neg(x) }>",
            "1 2 3 4 5 6");
    }

    void operators() {
        QFETCH(QString, constants);
        QFETCH(QString, nodes);
        QFETCH(QString, expected);
        for (const char* batch : {"1", "2", "3", "N"}) {
            const Scratch scratch;
            const QString text =
                QString("g (float[%1, 3] x) => (float y) %2 { %3 }")
                    .arg(batch, constants.isEmpty() ? "" : "<" + constants + ">", nodes);
            const ImportedModel model = importBytes(scratch, onnxFromText(text.toStdString()));
            QVERIFY(near(outputOf(model, tensorOf({2, 3}, "1 -2 3 -4 5 6")),
                         tensorOf({2, (expected.count(' ') + 1) / 2}, expected)));
        }
    }

    void anArgmaxThatPicksARowLeavesAWayForTheGradient() {
        const Scratch scratch;
        const ImportedModel model = importBytes(scratch, onnxFromText(R"(
            g (float[N, 3] x) => (float y) <float[4, 2] codes = {1, 2, 3, 4, 5, 6, 7, 8}>
            { i = ArgMax<axis = 1, keepdims = 0>(x) y = Gather(codes, i) })"));
        QVERIFY(!layersOf(model).contains("embedding"));
        QVERIFY(model.weights.contains("codes"));
        QVERIFY(
            near(outputOf(model, tensorOf({2, 3}, "1 -2 3 4 0 1")), tensorOf({2, 2}, "5 6 1 2")));
    }

    void manyPicksFromAWeightAreOneLayer() {
        const Scratch scratch;
        Shape places;
        for (Index i = 0; i < 100; ++i) {
            places.push_back(i * i % 3);
        }
        const ImportedModel model =
            importBytes(scratch, onnxFromText(fmt::format(R"(
            g (float[N, 1] x) => (float y) <float[3, 1] table = {{5, 7, 9}}> {{
                i = Constant<value = int64[100] {{{}}}>() b = Gather(table, i)
                row = Transpose(b) y = Add(x, row) }})",
                                                          fmt::join(places, ", "))));
        QVERIFY(model.document.at("model").at("layers").asArray().size() < 10);
        const Tensor y = outputOf(model, tensorOf({1, 1}, "1"));
        QCOMPARE(y.size(), 100);
        QVERIFY(std::ranges::equal(y.values, places, std::equal_to(), {},
                                   [](Index i) { return 6 + 2 * i; }));
    }

    void inlinesFunctions() {
        const Scratch scratch;
        const ImportedModel model = importBytes(scratch, onnxFromText(R"(
            g (float[N, 2] x) => (float y) { t = own.Twice(x) y = own.Twice(t) }
            <domain: "own", opset_import: ["" : 17]> Twice (a) => (b) { t = Abs(a) b = Add(t, t) })"));
        QVERIFY(near(outputOf(model, tensorOf({1, 2}, "1 -2")), tensorOf({1, 2}, "4 8")));
    }

    void findsTheBatchOnTheSecondAxis() {
        const Scratch scratch;
        const ImportedModel model = importBytes(scratch, onnxFromText(R"(
            g (float[3, 4, 2] x) => (float y) { y = ReduceMean<axes = [0], keepdims = 0>(x) })"));
        VERIFY_CONTAINS(warningsOf(model), "batch on its second axis");
        QVERIFY(near(outputOf(model, tensorOf({1, 3, 2}, "1 2 3 4 5 6")), tensorOf({1, 2}, "3 4")));
    }

    void aTriangleOfRowsIsNotTakenForABatch() {
        const Scratch scratch;
        const ImportedModel model =
            importBytes(scratch, onnxFromText("g (float[2, 2] x) => (float y) { y = Trilu(x) }"));
        QVERIFY(
            near(outputOf(model, tensorOf({1, 2, 2}, "1 2 3 4")), tensorOf({1, 2, 2}, "1 2 0 4")));
    }

    void refusesOutputsThatNoLayerComputes() {
        VERIFY_CONTAINS(refusalOf(onnxFromText(R"(g (float[N, 3] x) => (float y)
            <int64[1] a = {9}, int64[1] b = {1}> { y = Slice(x, a, a, b) })")),
                        "it is empty");
        VERIFY_CONTAINS(refusalOf(onnxFromText(R"(g (float[N, 3] x) => (float y)
            <float[1] like = {9}> { y = CastLike(x, like) })")),
                        "its output is its input");
    }

    void readsHalfFloats() {
        const Scratch scratch;
        const ImportedModel model = importBytes(scratch, withHalfWeights(onnxFromText(R"(
            g (float[N, 2] x) => (float y) <float[2] gain = {0.5, -3.25}> { y = Mul(x, gain) })")));
        QVERIFY(weightsOf(model).at("gain") == tensorOf({2}, "0.5 -3.25"));
    }

    void readsExternalWeightsFromBesideTheModelOnly() {
        const Scratch scratch;
        std::string data;
        const std::string bytes = withExternalWeights(bytesOf("mlp.old"), "model.data", data);
        VERIFY_CONTAINS(refusalOf(bytes), "must stay beside the model");
        scratch.write("model.data", data.substr(1));
        VERIFY_CONTAINS(errorOf([&] { importBytes(scratch, bytes); }), "is cut short");
        scratch.write("model.data", data);
        QVERIFY(importBytes(scratch, bytes).weights ==
                convertOnnx(exported("mlp.old.onnx")).weights);
        const std::string outside = (scratch / "model.data").string();
        for (const std::string& location : {outside, std::string("a/../../model.data")}) {
            VERIFY_CONTAINS(refusalOf(withExternalWeights(bytesOf("mlp.old"), location, data)),
                            "in or below the model's folder");
        }
    }

    void listsEveryObstacleAtOnce() {
        const QString message = refusalOf(onnxFromText(R"(
            g (float[N, 1, 2, 2] x) => (float y) {
                a = Hardmax(x) b = Det(a) c = Hardmax(b) unused = own.Secret(x)
                d = ReduceMean<axes = [0]>(x) y = Add(c, d) })"));
        VERIFY_CONTAINS(message, "model.onnx: ");
        VERIFY_CONTAINS(message, R"(Hardmax at nodes "a" and "c": this operator is not supported)");
        VERIFY_CONTAINS(message, R"(Det at node "b")");
        VERIFY_CONTAINS(message, R"(own::Secret at node "unused")");
        VERIFY_CONTAINS(message, R"(ReduceMean at node "d": it works across the examples)");
    }

    void refusesWhatIsNoModel() {
        VERIFY_CONTAINS(refusalOf(""), "not an ONNX model");
        VERIFY_CONTAINS(refusalOf(bytesOf("mlp.old").substr(0, 900)), "cut short");
        VERIFY_CONTAINS(refusalOf(onnxFromText("g (float[N] x) => (float y) { y = Abs(y) }")),
                        "before anything gives it");
    }

    void savedModelsAreShownTheWay() {
        const Scratch scratch;
        for (const auto& [name, bytes, way] :
             {std::tuple("a.pt", "PK\3\4", "thaw.attach"),
              std::tuple("b.onnx", "PK\3\4 b/data.pkl", "torch.onnx.export"),
              std::tuple("c.KERAS", "PK\3\4", "thaw.keras.Steer"),
              std::tuple("d", "\x89HDF", "format=\"onnx\"")}) {
            const fs::path file = scratch.write(name, bytes);
            VERIFY_CONTAINS(errorOf([&] { convertOnnx(file); }), way);
            VERIFY_CONTAINS(errorOf([&] { loadExperiment(file); }), way);
        }
    }

    void neverOverwrites() {
        const Scratch scratch;
        scratch.write("out/weights.safetensors", "mine");
        VERIFY_CONTAINS(errorOf([&] { importBytes(scratch, bytesOf("mlp.old")); }), "exists");
        QCOMPARE(readFile(scratch / "out/weights.safetensors", 9), "mine");
        QVERIFY(!fs::exists(scratch / "out/experiment.toml"));
    }

    void changedModelsAreImportedOrRefused() {
        const Scratch scratch;
        std::array<int, 2> outcomes{};
        for (const std::string& name : exportNames()) {
            for (std::uint64_t seed = 0; seed < 25; ++seed) {
                const fs::path file = scratch.write("m.onnx", mutated(bytesOf(name), seed));
                const QString message = errorOf([&] { convertOnnx(file); });
                QVERIFY2(message == "no error" || message.contains("m.onnx: "),
                         qPrintable(message));
                ++outcomes[message == "no error" ? 0 : 1];
            }
        }
        QVERIFY(outcomes[0] > 50 && outcomes[1] > 50);
    }
};

QTEST_GUILESS_MAIN(ImportTest)
#include "import_test.moc"
