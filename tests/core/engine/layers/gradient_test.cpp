#include "core/base/random.h"
#include "core/engine/layers/catalogue.h"
#include "core/engine/losses/catalogue.h"
#include "tests/core/engine/layers/gradient_cases.h"
#include "tests/support/trainers.h"

#include <QTest>

using namespace thaw;
using namespace thaw::test;

namespace {

constexpr Index kCaseBatch = 3;

/// Each input is a field plus a bare variable, so that its gradient is that variable's.
std::string caseText(const GradientCase& one, bool isLoss, bool withOffsets = true,
                     Index batch = kCaseBatch) {
    Shape classes;
    for (Index example = 0; example < batch; ++example) {
        classes.push_back(example % 3 == 1 ? 0 : 2);
    }
    std::string data = fmt::format("classes = {{ values = {} }}\n", shapeText(classes));
    std::string layers;
    for (std::size_t i = 0; i < one.inputs.size(); ++i) {
        const char name = static_cast<char>('a' + i);
        data += fmt::format("{}_field = {{ generate = \"normal\", count = {}, shape = {} }}\n",
                            name, batch, shapeText(one.inputs[i]));
        layers += fmt::format(
            "{{ name = \"{0}_offset\", type = \"parameter\", shape = {1} }},\n"
            "{{ name = \"{0}\", type = \"add\", input = [\"{0}_field\", \"{0}_offset\"] }},\n",
            name, shapeText(withBatch(withOffsets ? batch : 1, one.inputs[i])));
    }
    const std::string tested =
        isLoss ? "" : fmt::format("{{ name = \"tested\", {} }},", one.settings);
    return fmt::format(
        "loss = [{{ name = \"loss\", {} }}]\n[data.train]\n{}"
        "[model]\nlayers = [\n{}{}{}\n]\n[training]\nshuffle = false\nbatch_size = {}\n",
        isLoss ? one.settings : R"(type = "mse", prediction = "tested", target = 0.3)", data,
        layers, one.before, tested, batch);
}

/// Moves every variable off its start, where zeros and ones would hide faults.
void scatter(Trainer& trainer) {
    TensorMap weights = trainer.weights();
    for (const Outline::Variable& variable : trainer.outline().variables) {
        Tensor& tensor = weights[variable.name];
        const Random random = Random(7).derive(variable.name);
        for (Index i = 0; i < tensor.size(); ++i) {
            tensor.values[i] += 0.2F * random.normal(i);
        }
    }
    trainer.adoptWeights(weights);
}

/// The loss with one number of one variable moved.
double lossAt(Trainer& trainer, BackendState state, const std::string& name, Index at, float by) {
    state.tensors[name].values[at] += by;
    restore(trainer, state);
    trainer.stepper().finishStep();
    return cell(trainer, "loss/loss");
}

/// Compares some numbers of each gradient with central differences. Returns the first fault.
QString differenceFault(Trainer& trainer) {
    const BackendState start = trainer.state();
    const TensorMap gradients = trainer.stepper().gradients("total");
    if (gradients.empty()) {
        return "no gradient";
    }
    constexpr float kStep = 4e-3F;
    for (const auto& [name, gradient] : gradients) {
        int smooth = 0;
        for (int sample = 0; sample < 8; ++sample) {
            const auto at = static_cast<Index>(Random(sample).below(0, gradient.size()));
            const double here = lossAt(trainer, start, name, at, 0);
            // The mean of the slopes on both sides, and their difference.
            const auto measure = [&, &key = name](float step) {
                const double up = (lossAt(trainer, start, key, at, step) - here) / step;
                const double down = (here - lossAt(trainer, start, key, at, -step)) / step;
                return std::pair((up + down) / 2, up - down);
            };
            const auto [expected, bend] = measure(kStep);
            const auto [wider, widerBend] = measure(2 * kStep);
            const double tolerance = 4e-7 * std::abs(here) / kStep + 5e-3 * std::abs(expected);
            if (std::abs(expected - wider) > tolerance ||
                std::abs(2 * bend - widerBend) > 4 * tolerance) {
                continue; // A kink lies within the step.
            }
            ++smooth;
            if (!(std::abs(gradient.values[at] - expected) <= 2 * tolerance)) {
                return QString::fromStdString(
                    fmt::format("{}[{}] is {}, not {}", name, at, gradient.values[at], expected));
            }
        }
        if (smooth < 3) {
            return QString::fromStdString(name + " is nowhere smooth");
        }
    }
    restore(trainer, start);
    return {};
}

/// Every subset of the gradients must have the bits that it has within the whole.
QString subsetFault(Trainer& trainer) {
    const BackendState start = trainer.state();
    const TensorMap whole = trainer.stepper().gradients("total");
    for (unsigned subset = 1; subset < 1U << whole.size(); ++subset) {
        TensorMap expected;
        Names names;
        unsigned bit = 1;
        for (const auto& entry : whole) {
            if ((subset & std::exchange(bit, bit << 1)) != 0) {
                expected.insert(entry);
                names.push_back(entry.first);
            }
        }
        restore(trainer, start);
        trainer.apply(Command("trains", names));
        if (trainer.stepper().gradients("total") != expected) {
            return QString::fromStdString("other gradients for only " + listNames(names));
        }
    }
    return {};
}

} // namespace

class GradientTest : public QObject {
    Q_OBJECT

private slots:
    void gradientsMatchFiniteDifferences_data() {
        QTest::addColumn<QString>("text");
        for (const bool isLoss : {false, true}) {
            for (const GradientCase& one : isLoss ? lossCases() : layerCases()) {
                QTest::newRow(one.settings.c_str())
                    << QString::fromStdString(caseText(one, isLoss));
            }
        }
    }

    void gradientsMatchFiniteDifferences() {
        QFETCH(QString, text);
        for (const std::string& kernels : availableKernels()) {
            const auto trainer = trainerFor(text.toStdString(), {.threads = 1, .kernels = kernels});
            scatter(*trainer);
            QCOMPARE(differenceFault(*trainer), QString());
            QCOMPARE(subsetFault(*trainer), QString());
        }
    }

    void severalThreadsGiveTheBitsOfOne_data() {
        QTest::addColumn<QString>("text");
        for (const bool isLoss : {false, true}) {
            for (const GradientCase& one : isLoss ? lossCases() : layerCases()) {
                // Enough numbers for even the cheapest layer to be worth several threads.
                const Index each = one.inputs.empty() ? 4 : elementCount(one.inputs.front());
                QTest::newRow(one.settings.c_str())
                    << QString::fromStdString(caseText(one, isLoss, true, 40'000 / each + 1));
            }
        }
    }

    void severalThreadsGiveTheBitsOfOne() {
        QFETCH(const QString, text);
        const auto resultsOn = [&](int threads) {
            const auto trainer = trainerFor(text.toStdString(), {.threads = threads});
            scatter(*trainer);
            TensorMap results = trainer->stepper().gradients("total");
            trainer->stepper().finishStep();
            results["loss"] = {{1}, {cell(*trainer, "loss/loss")}};
            return results;
        };
        const TensorMap single = resultsOn(1);
        for (const int threads : {2, 3, 7}) {
            QVERIFY(resultsOn(threads) == single);
        }
    }

    void gradientPassesAFrozenBatchNorm() {
        const auto trainer =
            trainerFor(caseText({{{4, 3}}, R"(type = "batch_norm", activation = "relu")"}, false));
        scatter(*trainer);
        trainer->apply(Command("freeze", Names{"tested"}));
        QCOMPARE(differenceFault(*trainer), QString());
    }

    void aPoolInsideABatchNormGivesTheSameBits() {
        const auto outputOf = [](const std::string& between) {
            const auto trainer = trainerFor(caseText(
                {{{3, 5, 5}},
                 R"(type = "max_pool2d", kernel = 2)",
                 R"({ name = "norm", type = "batch_norm", activation = "relu" },)" + between},
                false));
            trainer->adoptWeights(
                {{"norm.weight", {{3}, {-1.5F, 0, 2}}}, {"norm.bias", {{3}, {0, 1, -1}}}});
            return trainer->evaluate(trainer->data()->examples(Split::Train, 0, 3),
                                     {"norm", "tested"});
        };
        QVERIFY(outputOf("") == outputOf(R"({ name = "apart", type = "identity" },)"));
    }

    void whatIsFusedOrKeptChannelsLastGivesTheSameBits() {
        const auto outputOf = [](const std::string& layers, const std::string& tested) {
            const auto trainer = trainerFor(caseText({{{3, 4, 5}}, tested, layers}, false));
            trainer->adoptWeights({{"norm.weight", {{3}, {9, -7, 0.5F}}}});
            return trainer->evaluate(trainer->data()->examples(Split::Train, 0, 3), {"tested"});
        };
        const std::string norm = R"({ name = "norm", type = "batch_norm" },)";
        const TensorMap fused =
            outputOf(R"({ name = "norm", type = "batch_norm", activation = "relu6" },)",
                     R"(type = "identity")");
        QVERIFY(fused == outputOf(norm, R"(type = "relu6")"));
        QCOMPARE(std::ranges::max(fused.at("tested").values), 6.0F);
        for (const int axis : {1, 2, 3}) {
            const auto joined = [&](const char* second) {
                return fmt::format(R"(type = "concat", axis = {}, input = ["a", "{}"])", axis,
                                   second);
            };
            QVERIFY(outputOf(norm, joined("norm")) ==
                    outputOf(norm + R"({ name = "plain", type = "reshape", shape = [3, 4, 5] },)",
                             joined("plain")));
        }
    }

    void straightThroughLayersHaveTheGradientsOfTheirStandIns() {
        for (const auto& [hard, soft] : {std::pair("argmax", "softmax"), {"round", "identity"}}) {
            // A linear loss, so that the gradient does not depend on the value passed forward.
            const auto gradientOf = [](const std::string& settings) {
                const auto trainer =
                    trainerFor(caseText({{{5}, {5}},
                                         R"(type = "mae", prediction = "product", target = -100)",
                                         fmt::format(R"({{ name = "choice", input = "a", {} }},
                         {{ name = "product", type = "multiply", input = ["choice", "b"] }},)",
                                                     settings)},
                                        true));
                return trainer->stepper().gradients("total").at("a_offset");
            };
            QVERIFY(
                gradientOf(fmt::format(R"(type = "{}", gradient = "straight_through")", hard)) ==
                gradientOf(fmt::format(R"(type = "{}")", soft)));
        }
    }

    void anExamplesOutputDoesNotDependOnItsPlace() {
        for (const GradientCase& one : layerCases()) {
            if (one.before.find("noise") != std::string::npos) {
                continue;
            }
            for (const std::string& kernels : availableKernels()) {
                const auto trainer =
                    trainerFor(caseText(one, false, false), {.threads = 1, .kernels = kernels});
                scatter(*trainer);
                const auto outputs = [&](Index first) {
                    const TensorMap inputs =
                        trainer->data()->examples(Split::Train, first, kCaseBatch);
                    return trainer->evaluate(inputs, {"tested"}).at("tested");
                };
                Tensor shifted = outputs(1);
                std::ranges::rotate(shifted.values,
                                    shifted.values.end() - shifted.size() / kCaseBatch);
                QVERIFY2(shifted == outputs(0), one.settings.c_str());
            }
        }
    }

    void everyTypeHasACase() {
        std::string tested =
            R"("argmax" "round" "stop_gradient" "logic" "cast" "constant")"; // Without a
                                                                             // derivative.
        for (const auto& cases : {layerCases(), lossCases()}) {
            for (const GradientCase& one : cases) {
                tested += one.settings + one.before;
            }
        }
        Names missing;
        for (const auto* catalogue : {&layerCatalogue(), &lossCatalogue()}) {
            for (const LayerType& type : *catalogue) {
                if (tested.find('"' + type.name + '"') == std::string::npos) {
                    missing.push_back(type.name);
                }
            }
        }
        QCOMPARE(QString::fromStdString(listNames(missing, 99)), QString());
    }
};

QTEST_GUILESS_MAIN(GradientTest)
#include "gradient_test.moc"
