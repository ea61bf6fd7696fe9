#include "core/base/random.h"
#include "tests/support/errors.h"
#include "tests/support/scratch.h"
#include "tests/support/tensor_files.h"
#include "tests/support/trainers.h"

#include <QTest>

using namespace thaw;
using namespace thaw::test;

namespace {

std::string fitText(const std::string& model, const std::string& rest = "", double scale = 1) {
    return fmt::format(R"([data.train]
x = {{ values = [[1, 2, 0], [3, 5, 0]] }}
y = {{ values = [[{}], [{}]] }}
[model]
{}
[[loss]]
name = "error"
type = "mse"
prediction = "fit"
target = "y"
{})",
                       scale, 2 * scale, model, rest);
}

constexpr const char* kOneDense =
    R"(layers = [{ name = "fit", type = "dense", units = 1, input = "x" }])";

/// Takes a step, and gives the reason if it diverged.
QString divergenceText(Trainer& trainer) {
    try {
        trainer.step();
    } catch (const Divergence& divergence) {
        return divergence.what();
    }
    return {};
}

bool allFinite(const BackendState& state) {
    return std::ranges::all_of(state.tensors, [](const auto& entry) {
        return std::ranges::all_of(entry.second.values, [](float x) { return std::isfinite(x); });
    });
}

} // namespace

class RefusalsTest : public QObject {
    Q_OBJECT

private slots:
    void anUpdateThatOverflowsIsNotMade() {
        const auto trainer = trainerFor(
            fitText(kOneDense, "[optimizer]\ntype = \"sgd\"\nlearning_rate = 1e30", 1e12));
        const BackendState before = trainer->state();
        VERIFY_CONTAINS(divergenceText(*trainer), "\"fit.weight\" would give numbers");
        QVERIFY(trainer->state() == before);
        trainer->apply(Command("learning_rate", 1e20));
        trainer->step();
        QVERIFY(allFinite(trainer->state()));
    }

    void whateverTheOptimizerAStepIsFiniteOrNotTaken() {
        const Names types{"\"sgd\"",   "\"sgd\"\nmomentum = 0.9\nnesterov = true",
                          "\"adam\"",  "\"adam\"\neps = 1e-37",
                          "\"adamw\"", "\"rmsprop\"\nmomentum = 0.9"};
        int refused = 0;
        for (std::uint64_t seed = 0; seed < 300; ++seed) {
            const Random random(seed);
            const auto power = [&](int draw, int least, int range) {
                return std::pow(10.0, least + static_cast<int>(random.below(draw, range)));
            };
            const auto trainer = trainerFor(fitText(
                kOneDense,
                fmt::format("[optimizer]\ntype = {}\nlearning_rate = {:e}\nweight_decay = {:e}",
                            types[seed % types.size()], power(0, -3, 33),
                            random.below(1, 2) == 0 ? 0 : power(2, -3, 30)),
                power(3, 0, 19)));
            for (int step = 0; step < 4; ++step) {
                const BackendState before = trainer->state();
                const QString error = divergenceText(*trainer);
                refused += error.contains("would give") ? 1 : 0;
                QVERIFY(error.isEmpty() ? allFinite(trainer->state()) : trainer->state() == before);
            }
        }
        QVERIFY(refused > 50);
    }

    void aBatchNormDoesNotTrainOnOneNumberAChannel() {
        const std::string model = R"(layers = [{ name = "norm", type = "batch_norm", input = "x" },
                                               { name = "fit", type = "dense", units = 1 }])";
        const std::string single = "[training]\nbatch_size = 1\n";
        VERIFY_CONTAINS(errorOf([&] { trainerFor(fitText(model, single)); }),
                        "layer \"norm\": a batch norm cannot train on one number a channel");
        const auto trainer =
            trainerFor(fitText(model, single + "[[schedule]]\nat = 0\nfreeze = [\"norm\"]"));
        VERIFY_CONTAINS(errorOf([&] { trainer->step(); }), "one number a channel");
        trainer->apply(Command("freeze", Names{"norm"}));
        trainer->step();
        QCOMPARE(trainer->stepsDone(), 1);
    }

    void aWeightsFileMayNotHaveMoreForALayer() {
        const Scratch scratch;
        writeSafetensors(scratch / "w.safetensors",
                         {{{"fit.weight", Tensor::zeros({1, 3})},
                           {"fit.bias", Tensor::zeros({1})},
                           {"fit.num_batches_tracked", Tensor::zeros({})},
                           {"fitter.weight", Tensor::zeros({1})}}});
        const std::string weights =
            fmt::format("weights = \"{}\"\n", (scratch / "w.safetensors").string());
        const std::string bare =
            R"(layers = [{ name = "fit", type = "dense", units = 1, input = "x", bias = false }])";
        VERIFY_CONTAINS(errorOf([&] { trainerFor(fitText(weights + bare)); }),
                        "w.safetensors: has \"fit.bias\", which");
        for (const std::string& model :
             {weights + kOneDense, weights + "fresh = [\"fit\"]\n" + bare}) {
            VERIFY_CONTAINS(trainerFor(fitText(model))->notes().back().c_str(),
                            "no layer of the model uses \"fitter.weight\".");
        }
    }
};

QTEST_GUILESS_MAIN(RefusalsTest)
#include "refusals_test.moc"
