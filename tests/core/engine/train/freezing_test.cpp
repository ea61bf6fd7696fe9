#include "core/base/random.h"
#include "tests/support/trainers.h"

#include <QTest>

#include <malloc.h>

using namespace thaw;
using namespace thaw::test;

namespace {

/// Draws a model, and commands for it.
class Dice {
public:
    explicit Dice(int seed) : m_random(seed) {}

    std::string experiment() {
        const Names optimizers{R"(type = "adam", weight_decay = 0.01)", R"(type = "adamw")",
                               R"(type = "sgd", momentum = 0.9, nesterov = true, clip_norm = 0.5)",
                               R"(type = "rmsprop", momentum = 0.5)"};
        Names values{"x"};
        std::string layers;
        for (const char* submodel : {"A", "B", "C", "D"}) {
            layers +=
                fmt::format(R"({{ name = "{}.in", type = "dense", units = 4, input = "{}" }},)",
                            submodel, pick(values));
            for (std::size_t i = below(3); i-- > 0;) {
                layers +=
                    fmt::format(R"({{ name = "{}.l{}", {} }},)", submodel, i, pick(m_middles));
            }
            values.emplace_back(submodel);
        }
        layers += fmt::format(R"({{ name = "again", call = "{}", input = "D" }},
            {{ name = "sum", type = "add", input = ["again", "{}"] }})",
                              pick(m_submodels), pick(values));
        return fmt::format(R"(
            loss = [{{ name = "near", type = "mse", prediction = "{}", target = "y" }},
                    {{ name = "far", type = "huber", prediction = "sum", target = "y" }},
                    {{ name = "small", type = "l2", over = "{}", weight = 0.01 }}]
            objective = [{{ name = "one", losses = ["far", "small"], optimizer = {{ {} }} }},
                         {{ name = "two", losses = ["near", "far"], trains = ["B", "C"], optimizer = {{ {} }} }}]
            data.train.x = {{ generate = "normal", count = 11, shape = [4, 4] }}
            data.train.y = {{ generate = "normal", count = 11, shape = [4, 4] }}
            training.batch_size = 3
            model.layers = [{}]
            model.tie = {{ "D.in.weight" = "B.in.weight" }})",
                           pick(m_submodels), pick(m_submodels), pick(optimizers), pick(optimizers),
                           layers);
    }

    Command command(const Outline& outline) {
        const Names switches{"near", "far", "small", "one", "two"};
        switch (below(9)) {
        case 0:
        case 1:
            return Command("freeze", names(outline));
        case 2:
            return Command("unfreeze", names(outline));
        case 3:
            return Command("train_only", names(outline));
        case 4:
            return below(3) == 0 ? Turns{}.command()
                                 : Turns{{names(outline), names(outline)}, 2}.command();
        case 5:
            return Command("disable", Names{pick(switches)});
        case 6:
            return Command("enable", Names{"*"});
        case 7:
            return Command("trains", names(outline),
                           {{"objective", below(2) == 0 ? "one" : "two"}});
        default:
            return Command("unfreeze", Names{"*"});
        }
    }

private:
    std::size_t below(std::size_t bound) { return m_random.below(m_draws++, bound); }
    std::string pick(const Names& names) { return names[below(names.size())]; }

    Names names(const Outline& outline) {
        return {pick(m_submodels), outline.layers[below(outline.layers.size())].name,
                outline.variables[below(outline.variables.size())].name};
    }

    const Names m_submodels{"A", "B", "C", "D"};
    const Names m_middles{R"(type = "dense", units = 4, activation = "relu")",
                          R"(type = "gru", units = 4)",
                          R"(type = "lstm", units = 2, bidirectional = true)",
                          R"(type = "conv1d", channels = 4, kernel = 3, padding = 1)",
                          R"(type = "batch_norm", activation = "tanh")",
                          R"(type = "layer_norm")",
                          R"(type = "attention", heads = 2)",
                          R"(type = "dropout", rate = 0.2)",
                          R"(type = "stop_gradient")",
                          R"(type = "round", gradient = "straight_through")",
                          R"(type = "argmax")"};
    Random m_random;
    std::uint64_t m_draws = 0;
};

/// A variable's numbers, and all that any optimizer keeps for it.
BackendState stateOf(const BackendState& state, const std::string& variable) {
    BackendState own;
    for (const auto& [name, tensor] : state.tensors) {
        if (name == variable || name.find('/' + variable + '/') != std::string::npos) {
            own.tensors[name] = tensor;
        }
    }
    for (const auto& [objective, counts] : state.steering.at("updates").asTable()) {
        if (const Value* count = counts.find(variable)) {
            own.steering.set(objective, *count);
        }
    }
    return own;
}

/// The gradients of an unpruned backward pass, in which batch norms behave as they do now.
TensorMap fullGradients(Trainer& trainer, const Status& status, const std::string& objective) {
    const Outline& outline = trainer.outline();
    for (const Outline::Layer& layer : outline.layers) {
        const bool stored = layer.type == "batch_norm" &&
                            std::ranges::all_of(layer.bindings, [&](const Outline::Slot& slot) {
                                return status.steering.frozen[slot.variable];
                            });
        if (!stored) {
            trainer.apply(Command("unfreeze", Names{layer.name}));
        }
    }
    trainer.apply(Turns{}.command());
    trainer.apply(Command("trains", Names{"*"}));
    return trainer.stepper().gradients(objective);
}

constexpr auto kConvolutional = R"(
    loss = [{ name = "error", type = "cross_entropy", prediction = "head", target = "y" }]
    data.train.x = { generate = "normal", count = 50, shape = [3, 12, 12] }
    data.train.y = { generate = "classes", count = 50, classes = 4 }
    training = { batch_size = 16, validation_split = 0.2 }
    model.layers = [
      { name = "low.conv", type = "conv2d", channels = 24, kernel = 3, input = "x" },
      { name = "low.norm", type = "batch_norm", activation = "relu" },
      { name = "low.pool", type = "max_pool2d", kernel = 2 },
      { name = "high.conv", type = "conv2d", channels = 20, kernel = 3, activation = "relu" },
      { name = "high.flat", type = "flatten" },
      { name = "head.drop", type = "dropout", rate = 0.1 },
      { name = "head.out", type = "dense", units = 4 },
    ])";

/// Freezes and thaws the body in turns, and calls `watch` before each step.
template <typename Watch>
void steerConvolutional(Trainer& trainer, Watch watch) {
    for (const Command& command : std::vector<Command>{Command("freeze", Names{"low", "high"}),
                                                       Command("unfreeze", Names{"high"}),
                                                       Command("unfreeze", Names{"low.norm.bias"}),
                                                       Command("freeze", Names{"low", "high"})}) {
        trainer.apply(command);
        for (int step = 0; step < 9; ++step) {
            watch();
            trainer.step();
        }
    }
}

} // namespace

class FreezingTest : public QObject {
    Q_OBJECT

private slots:
    void whatAStepDoesNotUpdateKeepsItsBits() {
        int held = 0;
        int updated = 0;
        for (int seed = 0; seed < 40; ++seed) {
            Dice dice(seed);
            const auto trainer = trainerFor(dice.experiment());
            const Outline& outline = trainer->outline();
            for (int step = 0; step < 15; ++step) {
                trainer->apply(dice.command(outline));
                const Status status = trainer->status();
                const BackendState before = trainer->state();
                trainer->step();
                const BackendState after = trainer->state();
                for (std::size_t i = 0; i < outline.variables.size(); ++i) {
                    const std::string& name = outline.variables[i].name;
                    const bool trains = status.variables[i].role == Role::Training;
                    QVERIFY2(trains != (stateOf(before, name) == stateOf(after, name)),
                             fmt::format("seed {}, step {}, {}", seed, step, name).c_str());
                    ++(trains ? updated : held);
                }
            }
        }
        QVERIFY(held > 1000 && updated > 1000);
    }

    void prunedGradientsEqualThoseOfAFullBackwardPass() {
        int compared = 0;
        for (int seed = 100; seed < 140; ++seed) {
            Dice dice(seed);
            const auto trainer = trainerFor(dice.experiment());
            for (int step = 0; step < 10; ++step) {
                trainer->apply(dice.command(trainer->outline()));
                const Status status = trainer->status();
                const BackendState before = trainer->state();
                const std::string objective = step % 2 == 0 ? "one" : "two";
                const TensorMap pruned = trainer->stepper().gradients(objective);
                restore(*trainer, before);
                const TensorMap full = fullGradients(*trainer, status, objective);
                for (const auto& [name, gradient] : pruned) {
                    QVERIFY2(gradient == full.at(name),
                             fmt::format("seed {}, {}", seed, name).c_str());
                    ++compared;
                }
                restore(*trainer, before);
                trainer->step();
            }
        }
        QVERIFY(compared > 1000);
    }

    void aRestoredTrainerGoesOnBitForBit() {
        for (int seed = 200; seed < 220; ++seed) {
            Dice dice(seed);
            const std::string text = dice.experiment();
            const auto straight = trainerFor(text);
            for (int step = 0; step < 7; ++step) {
                straight->apply(dice.command(straight->outline()));
                straight->step();
            }
            const auto restored = trainerFor(text);
            restore(*restored, straight->state());
            takeSteps(*straight, 6);
            takeSteps(*restored, 6);
            QVERIFY(straight->state() == restored->state());
        }
    }

    void aStepInHalvesEqualsAWholeStep() {
        for (int seed = 300; seed < 310; ++seed) {
            const std::string text = Dice(seed).experiment();
            const auto whole = trainerFor(text);
            const auto halves = trainerFor(text);
            for (int step = 0; step < 4; ++step) {
                whole->step();
                for (const char* objective : {"one", "two"}) {
                    halves->stepper().applyGradients(objective,
                                                     halves->stepper().gradients(objective));
                }
                halves->stepper().finishStep();
                QCOMPARE(cell(*halves, "loss/near"), cell(*whole, "loss/near"));
            }
            QVERIFY(whole->state() == halves->state());
        }
    }

    void theCacheOfFrozenLayersChangesNoBit() {
        for (const std::string& kernels : availableKernels()) {
            const auto with = trainerFor(kConvolutional, {.threads = 2, .kernels = kernels});
            const auto without =
                trainerFor(kConvolutional, {.threads = 2, .kernels = kernels, .cacheBytes = 0});
            std::vector<std::int64_t> sizes;
            steerConvolutional(*with, [&] { sizes.push_back(with->status().cacheBytes); });
            steerConvolutional(*without, [] {});
            QVERIFY(with->state() == without->state());
            QCOMPARE(sizes[8], 40 * 20 * 3 * 3 * 4); // Every example, after `high`.
            QCOMPARE(without->status().cacheBytes, 0);
        }
    }

    void theCacheStopsAtDropoutAndKeepsToItsBudget() {
        const auto trainer = trainerFor(kConvolutional);
        trainer->apply(Command("freeze", Names{"*"}));
        takeSteps(*trainer, 5);
        QCOMPARE(trainer->status().cacheBytes, 40 * 20 * 3 * 3 * 4);
        trainer->apply(Command("unfreeze", Names{"low.conv.bias"}));
        trainer->step();
        QCOMPARE(trainer->status().cacheBytes, 0);

        const auto tight = trainerFor(kConvolutional, {.threads = 1, .cacheBytes = 1000});
        tight->apply(Command("freeze", Names{"*"}));
        takeSteps(*tight, 5);
        QCOMPARE(tight->status().cacheBytes, 0);
    }

    void watchingNeverChangesARun() {
        const auto watched = trainerFor(kConvolutional);
        const auto alone = trainerFor(
            std::string(kConvolutional)
                .replace(std::string(kConvolutional).find("batch_size"), 0, "probes = false, "));
        bool probed = false;
        steerConvolutional(*watched, [&] {
            probed = probed || std::isfinite(cell(*watched, "probe_norm/low"));
            watched->status();
            watched->validate();
            watched->probeGradients("*");
            watched->evaluate(watched->data()->examples(Split::Train, 0, 5), {"low"});
        });
        steerConvolutional(*alone, [] {});
        QVERIFY(probed);
        QVERIFY(watched->state().tensors == alone->state().tensors);
    }

    void aProbeGivesTheNormThatAThawWould() {
        const auto frozen = trainerFor(kConvolutional);
        const auto thawed = trainerFor(kConvolutional);
        frozen->apply(Command("freeze", Names{"high"}));
        frozen->step();
        thawed->step();
        QVERIFY(std::isnan(cell(*frozen, "grad_norm/high")));
        QCOMPARE(cell(*frozen, "probe_norm/high"), cell(*thawed, "grad_norm/high"));
    }

    void probesComeRoundToEveryMemberOfARotation() {
        const auto trainer = trainerFor(kConvolutional);
        trainer->apply(Turns{{{"low"}, {"high"}}, 3}.command());
        std::array<int, 2> probes{};
        while (probes[0] + probes[1] < 4) {
            trainer->step();
            probes[0] += std::isfinite(cell(*trainer, "probe_norm/low")) ? 1 : 0;
            probes[1] += std::isfinite(cell(*trainer, "probe_norm/high")) ? 1 : 0;
        }
        QVERIFY(probes[0] > 0 && probes[1] > 0);
    }

    void aLayerThatNeverTrainedHasNoOptimizerState() {
        const auto trainer = trainerFor(kConvolutional);
        trainer->apply(Command("train_only", Names{"head"}));
        takeSteps(*trainer, 3);
        QCOMPARE(stateOf(trainer->state(), "high.conv.weight").tensors.size(), 1);
        QCOMPARE(stateOf(trainer->state(), "head.out.weight").tensors.size(), 3);
    }

    void memoryStaysFlatOverManySwitches() {
        const auto trainer = trainerFor(R"(
            loss = [{ name = "error", type = "mse", prediction = "B", target = 1 }]
            data.train.x = { values = [[1, 2]] }
            model.layers = [{ name = "A", type = "dense", units = 2, input = "x" },
                            { name = "B", type = "dense", units = 2 }])");
        const auto switches = [&](int count) {
            for (int i = 0; i < count; i += 10) {
                trainer->apply(Turns{{{"A"}, {"B"}}, 1}.command());
                takeSteps(*trainer, 10);
            }
            return mallinfo2().uordblks;
        };
        const std::size_t before = switches(1000);
        QVERIFY(switches(100'000) <= before + 16'384);
    }
};

QTEST_GUILESS_MAIN(FreezingTest)
#include "freezing_test.moc"
