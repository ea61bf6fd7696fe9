// Random small graphs must give a plain evaluator's outputs and gradients, or else mix examples.
#include "core/base/files.h"
#include "tests/core/onnx/imported.h"
#include "tests/core/onnx/onnx_text.h"
#include "tests/core/onnx/plain_layers.h"
#include "tests/support/errors.h"
#include "tests/support/paths.h"

#include <QRegularExpression>
#include <QTest>

using namespace thaw;
using namespace thaw::test;

namespace {

Tensor tensorOf(const Plain& plain) {
    return {plain.shape, Floats(plain.values.begin(), plain.values.end())};
}

/// Those in the manual's table.
std::set<std::string> listedOperators() {
    const QString table =
        QString::fromStdString(readFile(sourceFolder() / "docs/import.md", 1 << 20))
            .section("| Kind | Operators |", 1)
            .section("\n\n", 0, 0);
    std::set<std::string> names;
    for (const auto& match : QRegularExpression("[|,] ([A-Z]\\w+)(?=[,:]| \\(| \\|$)",
                                                QRegularExpression::MultilineOption)
                                 .globalMatch(table)) {
        names.insert(match.captured(1).toStdString());
    }
    return names;
}

class Trial {
public:
    /// Each growth comes first in its turn.
    Trial(std::uint64_t seed, const std::vector<Growth>& growths) : graph(seed) {
        output = graph.input(
            {PlainGraph::kBatch, graph.number(1, 3), graph.number(1, 4), graph.number(2, 4)});
        // Off the grid of the other numbers, so that nothing lies on a kink by chance.
        output = plain::times(graph, output, graph.scalar(0.98713));
        output = plain::plus(graph, output, graph.parameter(exampleShape(output.shape)));
        output = growths[seed % growths.size()](graph, output);
        for (Index more = graph.number(0, 2); more > 0 && elementCount(output.shape) < 200;
             --more) {
            output = growths[graph.number(0, std::ssize(growths) - 1)](graph, output);
        }
        text = graph.text(Names{"1", "3", "N"}[graph.number(0, 2)], output);
    }

    PlainGraph graph;
    PlainGraph::Name output;
    std::string text;

    /// Empty if all is well.
    std::string fault(const ImportedModel& model) {
        const Plain expected = graph.evaluate(graph.given, output);
        const Tensor x = tensorOf(graph.given.at("x"));
        const Tensor found = outputOf(model, x);
        if (found.shape != expected.shape ||
            !std::ranges::equal(found.values, expected.values, [](double a, double b) {
                return std::abs(a - b) <= 1e-4 * (1 + std::abs(b));
            })) {
            return fmt::format("expected {}, found {}", expected.values,
                               fmt::join(found.values, " "));
        }
        return graph.trainsAsItPredicts ? gradientFault(model, x) : "";
    }

private:
    /// Along a random direction for each parameter that has kept its name.
    std::string gradientFault(const ImportedModel& model, const Tensor& x) {
        const Plain target = graph.drawn(output.shape, -1, 1);
        const TensorMap after = afterOneStep(model, x, tensorOf(target));
        for (const auto& [name, start] : graph.given) {
            if (name == "x" || (start.shape.size() > 1 && !after.contains(name) && recurs())) {
                continue;
            }
            const Plain direction = graph.drawn(start.shape, -1, 1);
            double found = 0;
            double size = 0;
            for (std::size_t i = 0; i < start.values.size(); ++i) {
                const double gradient = (start.values[i] - after.at(name).values.at(i)) / 0.1;
                found += direction.values[i] * gradient;
                size += std::abs(gradient);
            }
            constexpr double kStep = 1e-7;
            const double expected =
                (lossAt(name, direction, kStep, target) - lossAt(name, direction, -kStep, target)) /
                (2 * kStep);
            if (!(std::abs(found - expected) <= 1e-4 * (1 + size))) {
                return fmt::format("the slope along {} is {}, not {}", name, found, expected);
            }
        }
        return "";
    }

    /// A recurrent layer has its weights in PyTorch's layout.
    bool recurs() const { return text.find("hidden_size") != std::string::npos; }

    double lossAt(const std::string& name, const Plain& direction, double step,
                  const Plain& target) const {
        std::map<std::string, Plain> values = graph.given;
        for (std::size_t i = 0; i < direction.values.size(); ++i) {
            values[name].values[i] += step * direction.values[i];
        }
        plain::Numbers errors = graph.evaluate(values, output).values;
        std::ranges::transform(errors, target.values, errors.begin(), std::minus());
        return plain::squaresOf(errors) / double(errors.size());
    }
};

} // namespace

class RandomGraphTest : public QObject {
    Q_OBJECT

private slots:
    void everyListedOperatorIsExact() {
        const std::vector<Growth> growths = plain::everyGrowth();
        const int rounds = std::max(3, qEnvironmentVariableIntValue("THAW_ROUNDS"));
        std::set<std::string> untried = listedOperators();
        QVERIFY(untried.size() > 100);
        Names faults;
        for (std::uint64_t seed = 0; seed < rounds * growths.size(); ++seed) {
            Trial trial(seed, growths);
            const Scratch scratch;
            std::string fault;
            const QString refusal = errorOf(
                [&] { fault = trial.fault(importBytes(scratch, onnxFromText(trial.text, 23))); });
            if (trial.graph.mixesExamples && refusal.contains("works across the examples")) {
                continue;
            }
            if (refusal != "no error" || !fault.empty()) {
                faults.push_back(std::to_string(seed));
                qWarning("%s", fmt::format("seed {}: {}: {:.300}\n{}", seed, refusal.toStdString(),
                                           fault, trial.text)
                                   .c_str());
            }
            std::erase_if(untried,
                          [&](auto& name) { return trial.graph.operators.contains(name); });
        }
        QCOMPARE(QString::fromStdString(listNames(faults, 99)), QString());
        QCOMPARE(QString::fromStdString(listNames({untried.begin(), untried.end()}, 99)),
                 QString());
    }
};

QTEST_GUILESS_MAIN(RandomGraphTest)
#include "random_graph_test.moc"
