#include "core/base/files.h"
#include "core/data/answer_files.h"
#include "core/engine/train/answering.h"
#include "core/engine/train/run_assessment.h"
#include "core/onnx/export.h"
#include "core/session/session.h"
#include "tests/core/onnx/imported.h"
#include "tests/support/errors.h"
#include "tests/support/trainers.h"
#include "ui/kit/text.h"
#include "ui/panels/preview/make_preview.h"

#include <QTest>

#include <random>

using namespace thaw;
using namespace thaw::test;

namespace {

constexpr Index kExamples = 11;
constexpr Index kSide = 4;

/// A random small experiment, with its files.
struct Drawn {
    enum Task { Numbers, Classes, OneHot, Binary, Sequence, Masks, BinaryMasks, Tasks };

    Scratch scratch;
    std::mt19937 random;
    Task task;
    bool pictures = task >= Masks;
    bool binary = task == Binary || task == BinaryMasks;
    Index classes = binary ? 2 : 3;
    bool split = pick(2) == 0;
    Tensor x = Tensor::zeros(pictures           ? Shape{kExamples, 1, kSide, kSide}
                             : task == Sequence ? Shape{kExamples, 2, 5}
                                                : Shape{kExamples, 3});
    std::vector<float> y; ///< For each example or place: its number, its class, or -1 for void.
    std::vector<double> weights{1, 1, 1};
    bool balanced = false;
    std::vector<GivenInput> inputs;
    std::string text;

    explicit Drawn(unsigned seed) : random(seed), task(static_cast<Task>(seed % Tasks)) {
        std::ranges::generate(x.values, [&] { return static_cast<float>(pick(256)); });
        y.resize(kExamples * (pictures ? kSide * kSide : task == Sequence ? 5 : 1));
        std::ranges::generate(y, [&] {
            return static_cast<float>(task == Numbers            ? 500 + pick(100)
                                      : pictures && pick(5) == 0 ? -1
                                                                 : pick(classes));
        });
        const std::string fields = pictures ? writePictures() : writeArrays();
        const std::string layers = drawLayers();
        text = fmt::format(
            "format = 1\n[data.train]\n{}\n{}\n[model]\nlayers = [{}]\n[[loss]]\nname = 'error'\n"
            "prediction = 'out'\ntarget = 'y'\n{}\n[optimizer]\nlearning_rate = 0.05\n[training]\n"
            "steps = 6\nbatch_size = {}\n{}",
            fields,
            split      ? ""
            : pictures ? "[data.validation]\nx = { images = 'in' }\ny = { masks = 'masks' }"
                       : "[data.validation]\nx = 'x.npy'\ny = 'y.npy'",
            layers, drawLoss(), 2 + pick(3), split ? "validation_split = 0.4" : "");
    }

    Index pick(Index count) { return static_cast<Index>(random() % count); }

    std::string writeArrays() {
        Tensor target{task == Sequence ? Shape{kExamples, 5} : Shape{kExamples},
                      {y.begin(), y.end()}};
        if (task == OneHot) {
            target = Tensor::zeros({kExamples, classes});
            for (Index i = 0; i < kExamples; ++i) {
                target.values[i * classes + static_cast<Index>(y[i])] = 1;
            }
        }
        writeNpy(scratch / "x.npy", x);
        writeNpy(scratch / "y.npy", target);
        inputs = {{"x", scratch / "x.npy"}, {"y", scratch / "y.npy"}};
        return fmt::format(
            "x = {{ file = 'x.npy', standardize = true }}\ny = {{ file = 'y.npy'{} }}",
            task != Numbers ? ""
            : pick(2) == 0  ? ", scale = 0.01"
                            : ", standardize = true");
    }

    std::string writePictures() {
        makeFolders(scratch / "in");
        makeFolders(scratch / "masks");
        for (Index i = 0; i < kExamples; ++i) {
            Image image{kSide, kSide, 1};
            Image mask{kSide, kSide, 3};
            for (Index at = i * kSide * kSide; at < (i + 1) * kSide * kSide; ++at) {
                image.pixels.push_back(static_cast<std::uint8_t>(x.values[at]));
                mask.indices.push_back(static_cast<std::uint8_t>(y[at] < 0 ? 255 : y[at]));
                mask.pixels.resize(mask.pixels.size() + 3, mask.indices.back());
            }
            writePng(scratch / fmt::format("in/{:02}.png", i), image);
            writePng(scratch / fmt::format("masks/{:02}.png", i), mask);
        }
        inputs = {{"x", scratch / "in"}, {"y", scratch / "masks"}};
        return "x = { images = 'in' }\ny = { masks = 'masks' }";
    }

    std::string drawLayers() {
        const Index width = binary || task == Numbers ? 1 : classes;
        const auto logits = [&](const char* name) {
            return fmt::format("{{ name = '{}', input = 'x', {} = {} }},", name,
                               pictures           ? "type = 'conv2d', kernel = 1, channels"
                               : task == Sequence ? "type = 'conv1d', kernel = 1, channels"
                                                  : "type = 'dense', units",
                               width);
        };
        const auto shares = [&](const char* name) {
            return fmt::format("{{ name = '{}', type = {} }},", name,
                               binary ? "'sigmoid'" : "'softmax', axis = 1");
        };
        const std::array heads{logits("out"), logits("a") + shares("out"),
                               logits("a") + shares("p") +
                                   "{ name = 'out', type = 'clamp', min = 0.1, max = 0.9 }",
                               logits("a") + shares("p") + logits("b") + shares("q") +
                                   "{ name = 'sum', type = 'add', input = ['p', 'q'] },"
                                   "{ name = 'out', type = 'scale', factor = 0.5 }"};
        std::string layers = heads.at(task == Numbers ? 0 : pick(4));
        if (task == BinaryMasks) {
            layers.replace(layers.find("'out'"), 5, "'deep'");
            layers += std::string(layers.ends_with(',') ? "" : ",") +
                      "{ name = 'out', type = 'reshape', shape = [4, 4] }";
        }
        return layers;
    }

    std::string drawLoss() {
        if (binary || task == Numbers) {
            return binary ? "type = 'binary_cross_entropy'" : "type = 'mse'";
        }
        const Index kind = pick(3);
        weights = kind == 1 ? std::vector{1.0, 3.0, 0.5} : weights;
        balanced = kind == 2;
        return std::string("type = 'cross_entropy'\naxis = 1\n") +
               std::array{"", "class_weights = [1, 3, 0.5]", "class_weights = 'balanced'"}.at(kind);
    }

    /// The loss and the accuracy of these answers, from their definitions.
    std::pair<double, double> judge(const Answers& answers) {
        const auto present =
            static_cast<double>(std::ranges::count_if(y, [](float c) { return c >= 0; }));
        double loss = 0;
        double mass = 0;
        double right = 0;
        for (Index i = 0; i < std::ssize(y); ++i) {
            if (const auto label = static_cast<Index>(y[i]); label >= 0) {
                const float* row = answers.probabilities.data() + i * classes;
                const double weight =
                    balanced ? present / 3 / static_cast<double>(std::ranges::count(y, y[i]))
                             : weights[label];
                loss -= weight * std::log(row[label]);
                mass += task == OneHot ? 1 : weight;
                right += std::max_element(row, row + classes) - row == label ? 1 : 0;
            }
        }
        return {loss / mass, right / present};
    }
};

bool agree(double one, double other) {
    return std::abs(one - other) <= 1e-4 * (1 + std::abs(other));
}

} // namespace

class PreviewAgreementTest : public QObject {
    Q_OBJECT

private slots:
    void allWaysOfUsingAModelAgree_data() {
        QTest::addColumn<unsigned>("seed");
        for (unsigned seed = 0; seed < 8 * Drawn::Tasks; ++seed) {
            QTest::addRow("%u", seed) << seed;
        }
    }

    void allWaysOfUsingAModelAgree() {
        QFETCH(const unsigned, seed);
        Drawn drawn(seed);
        const RunOptions options{{.threads = 1}};
        const std::filesystem::path run = drawn.scratch / "run";
        const auto session = Session::create(
            makeTrainer, parseExperiment(drawn.text, drawn.scratch / "e.toml"), run, options);
        while (!session->finished()) {
            session->step();
        }
        auto& trainer = dynamic_cast<Trainer&>(session->backend());
        const bool classifies = drawn.task != Drawn::Numbers;

        const Assessment::OfLoss own = assessRun({run}, {}, options).assessment.losses[0];
        QVERIFY(agree(own.loss, cell(trainer, "validation/error")));
        QVERIFY(!classifies || drawn.binary ||
                agree(own.accuracy(), cell(trainer, "validation_accuracy/error")));

        const TrainedModel model = trainedModel(makeTrainer, {run}, options);
        const Answers answers = answer({model.experiment, model.data, model.weights},
                                       {drawn.inputs[0]}, "", options.cpu);
        const Assessment::OfLoss given =
            assessRun({run}, drawn.inputs, options).assessment.losses[0];
        QVERIFY(drawn.split || agree(given.loss, own.loss));
        QString summary = numberText(100 * own.accuracy()) + "% right";
        if (classifies) {
            const auto [loss, accuracy] = drawn.judge(answers);
            QVERIFY2(agree(given.loss, loss) || (drawn.split && drawn.balanced),
                     drawn.text.c_str());
            QVERIFY(agree(given.accuracy(), accuracy));
        } else {
            double squares = 0;
            for (Index i = 0; i < kExamples; ++i) {
                squares += std::pow(answers.numbers.values[i] - drawn.y[i], 2) / kExamples;
            }
            const FieldInfo& target = model.data[1];
            const double unit = target.deviation.empty() ? 1 / target.scale : target.deviation[0];
            QVERIFY(agree(given.loss, squares / unit / unit));
            summary = "RMS error " + numberText(unit * std::sqrt(own.loss));
        }

        const RunFacts facts{trainer.experiment(), trainer.outline(), {}, trainer.data()};
        const Asker ask = [&](const Request& request) {
            return Reply{.step = trainer.stepsDone(),
                         .tensors = trainer.evaluate(request.tensors, request.argument.asNames()),
                         .seconds = 1e-6};
        };
        const auto choices = previewChoices(facts.experiment, facts.outline, facts.data->info());
        QCOMPARE(choices.at(0).kind == PreviewChoice::Kind::Masks, drawn.pictures);
        for (const PreviewChoice& choice : choices) {
            PreviewJob job{.choice = choice, .count = kExamples, .patience = std::chrono::hours(1)};
            std::optional<PreviewContents> contents;
            while (!(contents = advancePreview(facts, ask, job))) {
            }
            VERIFY_CONTAINS(contents->summary, summary.toStdString().c_str());
            QVERIFY(choice.kind != PreviewChoice::Kind::Masks ||
                    std::get<PictureContents>(contents->body).galleries.size() == 3);
        }

        const Tensor exported = outputOf(
            importBytes(drawn.scratch, onnxOf(model.experiment, model.data, model.weights).bytes),
            drawn.x);
        QVERIFY(std::ranges::equal(exported.values, answers.numbers.values, agree));
    }
};

QTEST_MAIN(PreviewAgreementTest)
#include "preview_agreement_test.moc"
