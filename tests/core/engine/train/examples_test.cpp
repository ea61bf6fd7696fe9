#include "core/data/data.h"
#include "core/engine/train/trainer.h"
#include "core/experiment/example_files.h"
#include "core/experiment/examples.h"
#include "tests/support/errors.h"
#include "tests/support/scratch.h"

#include <QTest>

using namespace thaw;
using namespace thaw::test;

namespace {

/// An example that follows its schedule.
struct ExampleRun {
    explicit ExampleRun(const Experiment& experiment)
        : trainer(experiment, Data::load(experiment.data), {.threads = 1}) {}
    explicit ExampleRun(const char* id) : ExampleRun(loadExample(findExample(id))) {}

    /// A metric, by its CSV heading, after training up to `step`.
    float at(std::int64_t step, const std::string& heading) {
        while (trainer.stepsDone() < step) {
            for (const ScheduleEntry& entry : trainer.experiment().schedule) {
                if (entry.at == trainer.stepsDone()) {
                    trainer.apply(entry.command);
                }
            }
            trainer.step();
        }
        if (heading.starts_with("validation")) {
            trainer.validate();
        }
        const std::vector<Column>& columns = trainer.columns();
        const auto column = std::ranges::find(columns, heading, &Column::heading);
        THAW_ASSERT(column != columns.end());
        return trainer.row().begin()[column - columns.begin()];
    }

    Trainer trainer;
};

} // namespace

/// Each example shows what its description and docs/examples.md claim.
class ExamplesTest : public QObject {
    Q_OBJECT

private slots:
    void initTestCase() { qputenv("XDG_DATA_HOME", m_home.path().c_str()); }

    void everyFileIsListedAndDescribed() {
        const auto isExperiment = [](const auto& file) { return file.first.ends_with(".toml"); };
        QCOMPARE(std::ssize(examples()), std::ranges::count_if(exampleFiles(), isExperiment));
        for (const Example& example : examples()) {
            QVERIFY(!example.title.empty() && !example.description.empty());
        }
        QCOMPARE(examples().front().id, "separator");
        QCOMPARE(findExample("transfer").package, "dataset-fashion-mnist");
        VERIFY_CONTAINS(errorOf([] { findExample("spiral"); }), "did you mean \"spirals\"");
    }

    void theSeparatorLearnsWithinAHundredSteps() {
        ExampleRun run("separator");
        QVERIFY(run.at(100, "validation/si_sdr_low") + run.at(100, "validation/si_sdr_high") < -4);
    }

    void twoBranchesStallUntilTheThaw() {
        ExampleRun run("two-branches");
        QVERIFY(run.at(5000, "loss/error") > 10);
        QVERIFY(run.at(10000, "loss/error") < 1.35e-6);
        QVERIFY(run.trainer.findings().empty());
    }

    void spiralsNeedTheirBody() {
        ExampleRun run("spirals");
        QVERIFY(run.at(500, "validation_accuracy/error") < 0.7);
        run.trainer.apply(Command("unfreeze", Names{"body.high"}));
        QVERIFY(run.at(1500, "validation_accuracy/error") > 0.95);
    }

    void aLearnsThroughAFixedB() {
        ExampleRun run("through-frozen");
        QVERIFY(run.at(1000, "validation_accuracy/Lb") < 0.87);
        const TensorMap fixed = run.trainer.weights("B");
        QVERIFY(run.at(2000, "validation_accuracy/Lb") > 0.97);
        QVERIFY(run.trainer.weights("B") == fixed);
    }

    void theRemedyMendsTheCut() {
        ExampleRun run("argmax-cut");
        const Finding cut = run.trainer.findings().at(0);
        QCOMPARE(cut.layer, "A.choice");
        QVERIFY(run.at(500, "validation_accuracy/Lb") < 0.7);
        run.trainer.apply(cut.remedy.value());
        QVERIFY(run.at(1500, "validation_accuracy/Lb") > 0.97);
    }

    void theGeneratorFindsTheRing() {
        ExampleRun run("gan");
        run.at(1000, "loss/g");
        const Floats points =
            run.trainer.evaluate(run.trainer.data()->examples(Split::Train, 0, 200), {"G"})
                .at("G")
                .values;
        std::array<int, 4> onRingByQuarter{};
        for (std::size_t i = 0; i < points.size(); i += 2) {
            onRingByQuarter[(points[i] > 0 ? 1 : 0) + (points[i + 1] > 0 ? 2 : 0)] +=
                std::abs(std::hypot(points[i], points[i + 1]) - 1) < 0.2 ? 1 : 0;
        }
        QVERIFY(std::ranges::min(onRingByQuarter) > 20);
    }

    void theTableBringsItsFile() {
        QVERIFY(ExampleRun("table").at(1000, "validation_accuracy/error") > 0.85);
        const Scratch folder;
        ExampleRun written(loadExperiment(writeExample(findExample("table"), folder / "new")));
        QCOMPARE(written.trainer.data()->info()[1].classNames.size(), 4U);
    }

    void fashionMnistLearns() {
        if (!findExample("fashion-mnist").available()) {
            QSKIP("dataset-fashion-mnist is not installed");
        }
        QVERIFY(ExampleRun("fashion-mnist").at(200, "validation_accuracy/error") > 0.75);
        ExampleRun transfer("transfer");
        QVERIFY(transfer.at(1000, "validation_accuracy/old") > 0.9);
        const float headAlone = transfer.at(1750, "validation_accuracy/new");
        QVERIFY(headAlone > 0.4);
        QVERIFY(transfer.at(2500, "validation_accuracy/new") > headAlone + 0.03);
    }

private:
    Scratch m_home;
};

QTEST_APPLESS_MAIN(ExamplesTest)
#include "examples_test.moc"
