#include "core/base/random.h"
#include "core/engine/kernels/cpu.h"
#include "core/session/divergence.h"
#include "tests/support/trainers.h"

#include <QTest>

using namespace thaw;
using namespace thaw::test;

namespace {

/// A seeded chain of the blocks that image models are made of. Each keeps the shape.
struct BlockChain {
    explicit BlockChain(int seed) : random(seed) {
        const Names activations{"relu", "relu6", "silu", "hard_swish", "gelu", "tanh"};
        const Names makers{
            R"("conv2d", channels = 52, kernel = 1)",
            R"("conv2d", channels = 52, kernel = 3, padding = 1)",
            R"("conv2d", channels = 52, kernel = 3, padding = 1, groups = 4)",
            R"("conv2d", channels = 52, kernel = 3, padding = 1, groups = 13)",
            R"("conv2d", channels = 52, kernel = 5, padding = 2, groups = 52)",
            R"("conv2d", channels = 52, kernel = 3, padding = 2, dilation = 2, groups = 52)"};
        add(R"("conv2d", channels = 52, kernel = 1, input = "x")");
        for (int block = 0; block < 4; ++block) {
            const std::string before = names.back();
            if (below(4) == 0) {
                add(R"("conv2d", channels = 26, kernel = 1)");
                add(fmt::format(R"("concat", axis = 1, input = ["{0}", "{0}"])", names.back()));
            } else {
                add(makers[below(makers.size())]);
            }
            if (below(4) != 0) {
                add(below(2) == 0 ? R"("batch_norm")"
                                  : fmt::format(R"("batch_norm", activation = "{}")",
                                                activations[below(activations.size())]));
            }
            if (below(2) == 0) {
                add(fmt::format(R"("add", input = ["{}", "{}"])", before, names.back()));
            }
            if (below(2) == 0) {
                add(fmt::format(R"("{}")", activations[below(activations.size())]));
            }
        }
    }

    std::size_t below(std::size_t count) { return random.below(draws++, count); }

    void add(const std::string& settings) {
        names.push_back(fmt::format("l{}", names.size()));
        layers += fmt::format(R"({{ name = "{}", type = {} }},)", names.back(), settings);
    }

    /// With `watched`, a disabled loss reads every layer, so that none can join another.
    std::string experiment(bool watched, std::string_view precision = "float32") const {
        std::string losses;
        for (std::size_t i = names.size(); i-- > (watched ? 0 : names.size() - 1);) {
            losses += fmt::format(
                R"({{ name = "of_{0}", type = "mse", prediction = "{0}", target = 1, enabled = {1} }},)",
                names[i], i + 1 == names.size());
        }
        return fmt::format(R"(loss = [{}]
            data.train.x = {{ generate = "normal", count = 5, shape = [3, 7, 9] }}
            training = {{ batch_size = 3, precision = "{}" }}
            model.layers = [{}])",
                           losses, precision, layers);
    }

    Random random;
    std::uint64_t draws = 0;
    Names names;
    std::string layers;
};

TensorMap weightsAfterFreezes(const BlockChain& chain, const std::string& experiment,
                              const CpuSettings& cpu) {
    const auto trainer = trainerFor(experiment, cpu);
    takeSteps(*trainer, 1);
    for (const Outline::Layer& layer : trainer->outline().layers) {
        if (!layer.bindings.empty() && layer.name != chain.names.back()) {
            trainer->apply(Command("freeze", Value(layer.name)));
            takeSteps(*trainer, 1);
        }
    }
    return trainer->weights();
}

} // namespace

class JoiningTest : public QObject {
    Q_OBJECT

private slots:
    void layersThatJoinGiveTheBitsOfTheirOwnPasses() {
        const Names builds = availableKernels();
        for (int seed = 0; seed < 24; ++seed) {
            const BlockChain chain(seed);
            const std::string& kernels = builds[seed % builds.size()];
            const auto* precision = seed % 2 == 0 ? "float32" : "bfloat16";
            QVERIFY2(
                weightsAfterFreezes(chain, chain.experiment(false, precision), {3, kernels}) ==
                    weightsAfterFreezes(chain, chain.experiment(true, precision), {1, kernels}),
                chain.layers.c_str());
        }
    }

    void productsThatLeaveOutZerosAreJoinedAlike() {
        for (const char* function : {"relu", "silu", "gelu"}) {
            BlockChain chain(0);
            chain.add(R"("conv2d", channels = 131, kernel = 1, activation = "relu")");
            const std::string sparse = chain.names.back();
            chain.add(R"("conv2d", channels = 131, kernel = 1)");
            chain.add(R"("batch_norm")");
            chain.add(fmt::format(R"("add", input = ["{}", "{}"], activation = "{}")", sparse,
                                  chain.names.back(), function));
            chain.add(R"("conv2d", channels = 3, kernel = 1)");
            QVERIFY(weightsAfterFreezes(chain, chain.experiment(false), {3}) ==
                    weightsAfterFreezes(chain, chain.experiment(true), {1}));
        }
    }

    void bfloat16ChangesStepsButNoPrediction() {
        if (Cpu({.threads = 1}).kernels().multiplyPairs == nullptr) {
            QSKIP("This processor does not multiply bfloat16.");
        }
        BlockChain chain(0);
        chain.add(R"("conv2d", channels = 64, kernel = 1)");
        const auto exact = trainerFor(chain.experiment(false));
        const auto rounding = trainerFor(chain.experiment(false, "bfloat16"));
        takeSteps(*exact, 1);
        takeSteps(*rounding, 1);
        const std::string loss = "loss/of_" + chain.names.back();
        QVERIFY(cell(*exact, loss) != cell(*rounding, loss));
        QVERIFY(std::abs(cell(*rounding, loss) / cell(*exact, loss) - 1) < 0.01);
        exact->adoptWeights(rounding->weights());
        const TensorMap inputs{{"x", {{1, 3, 7, 9}, Floats(189, 0.3F)}}};
        QVERIFY(exact->evaluate(inputs, {chain.names.back()}) ==
                rounding->evaluate(inputs, {chain.names.back()}));
    }

    void aLayerThatHasJoinedIsStillNamedWhenItDiverges() {
        const auto trainer = trainerFor(R"(
            loss = [{ name = "error", type = "mse", prediction = "root", target = 1 }]
            data.train.x = { generate = "normal", count = 8, shape = [4] }
            model.layers = [{ name = "first", type = "dense", units = 9, input = "x" },
                            { name = "root", type = "sqrt" }])");
        try {
            trainer->step();
            QFAIL("The root of a negative number went unnoticed.");
        } catch (const Divergence& divergence) {
            QVERIFY(std::string(divergence.what()).ends_with(R"(value of layer "root")"));
        }
    }
};

QTEST_GUILESS_MAIN(JoiningTest)
#include "joining_test.moc"
