#include "core/base/files.h"
#include "core/base/random.h"
#include "core/engine/layers/catalogue.h"
#include "core/engine/train/trainer.h"
#include "core/formats/array_file.h"
#include "core/onnx/export.h"
#include "tests/core/engine/layers/gradient_cases.h"
#include "tests/core/onnx/imported.h"
#include "tests/core/onnx/onnx_text.h"
#include "tests/support/errors.h"
#include "tests/support/paths.h"

#include <QTest>

using namespace thaw;
using namespace thaw::test;
namespace fs = std::filesystem;

namespace {

const CpuSettings kSingleThread{.threads = 1};

/// Those of the gradients' test, and what has no gradient or matters only here.
std::vector<GradientCase> exportCases() {
    std::vector<GradientCase> cases = layerCases();
    const std::string each =
        R"({ name = "bare", type = "parameter", shape = [2, 3] }, { name = "each", type = "expand" },)";
    cases.insert(
        cases.end(),
        {
            {{{2, 5}}, R"(type = "argmax")"},
            {{{5}}, R"(type = "stop_gradient", activation = "softmax")"},
            {{{5}}, R"(type = "elu", alpha = 0.3)"},
            {{{5}}, R"(type = "softmax", safe = true)"},
            {{{3}},
             R"(type = "add", input = ["a", "fixed"])",
             R"({ name = "fixed", type = "constant", shape = [3], values = [1, 2, 3] },)"},
            {{{3}},
             R"(type = "add", input = ["a", "fixed"])",
             R"({ name = "fixed", type = "constant", shape = [3] },)"},
            {{{1, 3}},
             R"(type = "concat", axis = 1, input = ["norm", "a"])",
             each + R"({ name = "norm", type = "layer_norm" },)"},
            {{{4, 2}}, R"(type = "matmul", input = ["a", "each"])", each},
            {{{3, 2, 4}, {4, 5}}, R"(type = "matmul", input = ["a", "b"])"},
            {{{4}},
             R"(call = "D", input = "D", activation = "tanh")",
             R"({ name = "D.low", type = "dense", units = 3, input = "a" }, { name = "D.out", type = "dense", units = 4 },)"},
            {{}, R"(type = "embedding", count = 3, units = 4, padding_idx = 0, input = "classes")"},
            {{{2, 8, 7}},
             R"(type = "conv2d", channels = 2, kernel = 4, stride = 2, padding = "same")"},
            {{{2, 8, 7}},
             R"(type = "avg_pool2d", kernel = 2, padding = "same", count_include_pad = false)"},
            {{{2, 6, 7}},
             R"(type = "avg_pool2d", kernel = 3, stride = 2, padding = 1, ceil_mode = true)"},
            {{{2, 6, 7}}, R"(type = "max_pool2d", kernel = 2, ceil_mode = true)"},
            {{{2, 5}}, R"(type = "max_pool1d", kernel = 2, padding = 1, ceil_mode = true)"},
            {{{2, 3, 4}}, R"(type = "pad", before = [2, 1], after = [1, 3], mode = "circular")"},
            {{{2, 3}}, R"(type = "pad", before = [1], after = [2], mode = "replicate")"},
            {{{2, 3, 6}}, R"(type = "upsample", size = [7, 4])"},
            {{{2, 3, 6}}, R"(type = "upsample", size = [7, 4], mode = "linear_corners")"},
            {{{4, 3}},
             R"(type = "rnn", units = 2, nonlinearity = "relu", bidirectional = true, output = "last")"},
            {{{3, 4}}, R"(type = "sum", axis = 1, keep = true)"},
            {{{6}}, R"(type = "group_norm", groups = 2, bias = false)"},
            {{{2000}}, R"(type = "spectrogram", window = 512)"},
            {{{700}, {6, 129}},
             R"(type = "spectral_mask", window = 256, hop = 128, input = ["a", "b"])"},
        });
    const std::string wide = R"({ name = "wide", type = "scale", factor = 300, input = "a" },)";
    for (const char* mode : {"nearest", "down", "up"}) {
        cases.push_back({{{9}}, fmt::format(R"(type = "round", mode = "{}")", mode), wide});
    }
    for (const char* type :
         {"integer", "int8", "uint8", "int16", "uint16", "float16", "bfloat16"}) {
        cases.push_back({{{9}}, fmt::format(R"(type = "cast", to = "{}")", type), wide});
    }
    const std::string whole =
        R"({ name = "A", type = "round", input = "a" }, { name = "B", type = "round", input = "b" },)";
    for (const std::string test : {"greater", "less", "equal", "greater_equal", "less_equal",
                                   "not_equal", "nan", "and", "or", "xor"}) {
        const bool logic = test == "and" || test.ends_with("or");
        cases.push_back({{{9}, {9}},
                         fmt::format(R"(type = "{}", test = "{}", input = ["A", "B"])",
                                     logic ? "logic" : "compare", test),
                         whole});
    }
    return cases;
}

/// Its fields are "a", "b" and so on, and "classes".
Experiment experimentOf(const GradientCase& one) {
    std::string text =
        "loss = [{ name = \"error\", type = \"mse\", prediction = \"tested\", target = 0 }]\n"
        "[data.train]\nclasses = { values = [2, 0, 1] }\n";
    for (std::size_t i = 0; i < one.inputs.size(); ++i) {
        text += fmt::format("{:c} = {{ generate = \"normal\", count = 3, shape = {} }}\n",
                            char('a' + i), shapeText(one.inputs[i]));
    }
    return parseExperiment(
        fmt::format(
            "{}[model]\nlayers = [{{ name = \"first\", type = \"identity\", input = \"{}\" }}, {} "
            "{{ name = \"tested\", {} }}]",
            text, one.inputs.empty() ? "classes" : "a", one.before, one.settings),
        "case.toml");
}

/// Off their start, where zeros and ones would hide faults.
TensorMap scattered(TensorMap weights) {
    for (auto& [name, tensor] : weights) {
        for (Index i = 0; i < tensor.size(); ++i) {
            tensor.values[i] += 0.4F * Random(7).derive(name).uniform(i) - 0.2F;
        }
    }
    return weights;
}

bool nearExport(const Tensor& found, const Tensor& expected) {
    return found.shape == expected.shape &&
           std::ranges::equal(found.values, expected.values, [](float a, float b) {
               return std::abs(a - b) <= 1e-4F * std::max(1.0F, std::abs(b));
           });
}

/// For tests/exports/compare_runtime.py.
void keep(const std::string& bytes, const TensorMap& inputs, const Tensor& output) {
    static int count = 0;
    if (const QString root = qEnvironmentVariable("THAW_KEEP_EXPORTS"); !root.isEmpty()) {
        const fs::path folder = fs::path(root.toStdString()) / std::to_string(++count);
        makeFolders(folder);
        writeFile(folder / "model.onnx", bytes);
        writeNpy(folder / "output.npy", output);
        for (const auto& [name, tensor] : inputs) {
            writeNpy(folder / (name + ".npy"), tensor);
        }
    }
}

/// What is wrong with a file that should give `expected` and hold `weights`; empty if nothing.
QString faultOf(const std::string& bytes, const TensorMap& inputs, const Tensor& expected,
                const TensorMap& weights) {
    keep(bytes, inputs, expected);
    std::string fault = checkerFault(bytes);
    const Scratch scratch;
    const QString refusal = errorOf([&] {
        const ImportedModel model = importBytes(scratch, bytes);
        if (!nearExport(
                predict(loadExperiment(model.experimentFile), {}, inputs, "", kSingleThread),
                expected)) {
            fault += "the outputs differ";
        }
        for (const auto& [name, tensor] : weights) {
            fault += model.weights.contains(name) && weightsOf(model).at(name) == tensor
                         ? ""
                         : " lost " + name;
        }
    });
    return refusal == "no error" ? QString::fromStdString(fault) : refusal;
}

} // namespace

class OnnxExportTest : public QObject {
    Q_OBJECT

private slots:
    void everyLayerTypeHasAnExportAndACase() {
        std::string tested;
        for (const GradientCase& one : exportCases()) {
            tested += one.settings + one.before;
        }
        for (const LayerType& type : layerCatalogue()) {
            QVERIFY2(std::ranges::count(exportableLayers(), type.name) == 1, type.name.c_str());
            QVERIFY2(tested.find('"' + type.name + '"') != std::string::npos, type.name.c_str());
        }
    }

    void layersComeBackTheSame_data() {
        QTest::addColumn<int>("index");
        for (int index = 0; const GradientCase& one : exportCases()) {
            QTest::addRow("%d %s", index + 1, one.settings.c_str()) << index;
            ++index;
        }
    }

    void layersComeBackTheSame() {
        QFETCH(int, index);
        GradientCase one = exportCases()[index];
        // A layer that only hands on its input would leave nothing to import.
        one.settings += one.settings.find("identity") != std::string::npos ||
                                one.settings.find("dropout") != std::string::npos
                            ? R"(, activation = "tanh")"
                            : "";
        const Experiment experiment = experimentOf(one);
        const Trainer trainer(experiment, Data::load(experiment.data), kSingleThread);
        const TensorMap weights = scattered(trainer.weights());
        TensorMap inputs{{"classes", {{5}, {2, 0, 1, 1, 0}}}};
        for (std::size_t i = 0; i < one.inputs.size(); ++i) {
            Tensor& x = inputs[{char('a' + i)}] = Tensor::zeros(withBatch(5, one.inputs[i]));
            std::ranges::generate(
                x.values, [random = Random(i), at = 0]() mutable { return random.normal(at++); });
        }
        const Tensor expected = predict(experiment, weights, inputs, "", kSingleThread);
        if (one.before.find("noise") != std::string::npos) {
            inputs["z"] = predict(experiment, weights, inputs, "z", kSingleThread);
        }
        const OnnxExport onnx = onnxOf(experiment, trainer.data()->info(), weights);
        QCOMPARE(faultOf(onnx.bytes, inputs, expected, weights), QString());
    }

    void importedModelsGoOutAgain() {
        const fs::path folder = sourceFolder() / "tests/core/onnx/exports";
        for (const std::string name :
             {"bert.new_kept_two", "gpt2.new_kept_two", "vit.new", "decoder.old_kept",
              "own_attention.new_kept", "causal.old_kept", "bilstm.old_kept"}) {
            const Scratch scratch;
            const ImportedModel model = importOnnx(folder / (name + ".onnx"), scratch / "out");
            const Experiment experiment = loadExperiment(model.experimentFile);
            const std::string source = folder / name.substr(0, name.find('.'));
            const OnnxExport onnx =
                onnxOf(experiment, Data::load(experiment.data)->info(), weightsOf(model));
            QCOMPARE(faultOf(onnx.bytes,
                             {{model.inputs[0].field, readArray(source + ".input.npy").toTensor()}},
                             readArray(source + ".output.npy").toTensor(), {}),
                     QString());
        }
    }

    void whatOnnxCannotStateComesBackToo() {
        const Experiment experiment = experimentOf(
            {{},
             R"(type = "stop_gradient")",
             R"({ name = "e", type = "embedding", count = 3, units = 2, padding_idx = -1 },)"});
        const Trainer trainer(experiment, Data::load(experiment.data), kSingleThread);
        const Scratch scratch;
        const ImportedModel model = importBytes(
            scratch, onnxOf(experiment, trainer.data()->info(), trainer.weights()).bytes);
        const QString text = QString::fromStdString(experimentText(model.document));
        VERIFY_CONTAINS(text, "padding_idx = 2");
        VERIFY_CONTAINS(text, "stop_gradient");
    }

    void scalingAndGapsAreInTheGraph() {
        const Scratch scratch;
        scratch.write("t.csv", "a,b,price\n1001,1,100\n1003,2,300\n1002,9,200\n");
        const Experiment experiment = parseExperiment(R"(
            loss = [{ name = "error", type = "mse", prediction = "out", target = "y" }]
            data.train.x = { file = "t.csv", columns = ["a", "b"], scale = 0.5, standardize = true }
            data.train.y = { file = "t.csv", columns = ["price"], scale = 0.01, mean = 2, std = 4 }
            model.layers = [{ name = "out", type = "dense", units = 1, input = "x" }])",
                                                      scratch / "e.toml");
        const DataInfo data = Data::load(experiment.data)->info();
        const TensorMap weights{{"out.weight", {{1, 2}, {1, 3}}}, {"out.bias", {{1}, {0}}}};
        const TensorMap inputs{{"x", {{2, 2}, {1003, 4, 1002, NAN}}}};
        // The means are 1002 and 4, the variances 2/3 and 38/3, and the median of "b" is 2.
        const float first = 1 / std::sqrt(2.0F / 3);
        const float second = 3 * -2 / std::sqrt(38.0F / 3);
        const std::string bytes = onnxOf(experiment, data, weights).bytes;
        QCOMPARE(faultOf(bytes, inputs, {{2, 1}, {400 * first + 200, 400 * second + 200}}, weights),
                 QString());
        QVERIFY(bytes.find(R"(["a","b"])") != std::string::npos);
        QCOMPARE(faultOf(onnxOf(experiment, data, weights, "out").bytes, inputs,
                         {{2, 1}, {first, second}}, weights),
                 QString());
    }
};

QTEST_GUILESS_MAIN(OnnxExportTest)
#include "onnx_export_test.moc"
