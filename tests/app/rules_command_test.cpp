#include "core/formats/safetensors.h"
#include "tests/support/errors.h"
#include "tests/support/program.h"
#include "tests/support/scratch.h"

using namespace thaw;
using namespace thaw::test;

class RulesCommandTest : public QObject {
    Q_OBJECT

private slots:
    void aRunStopsEarlyAndItsBestStepNeedsNoData() {
        const Scratch scratch;
        scratch.write("y.csv", "y\n10\n");
        scratch.write("held.csv", "y\n3.2\n");
        scratch.write("e.toml", R"(format = 1
            data = { train.y = "y.csv", validation.y = "held.csv" }
            model.layers = [{ name = "p", type = "parameter", shape = [1] }, { name = "zero", type = "scale", factor = 0, input = "y" }, { name = "out", type = "add", input = ["zero", "p"] }]
            loss = [{ name = "error", type = "mae", prediction = "out", target = "y" }]
            optimizer = { type = "sgd", learning_rate = 1 }
            training.validate_every = 1
            schedule = [{ when = { metric = "validation/error", plateau = 2 }, stop = true }])");
        const auto thaw = [&](const Words& words) { return runThaw(words, scratch.path()); };
        const Outcome trained = thaw({"train", "e.toml", "--out", "run"});
        VERIFY_STATUS(trained, 0);
        VERIFY_CONTAINS(trained.output,
                        "At step 5: Stopped the run, as validation/error went 2 validations");
        VERIFY_CONTAINS(trained.output, "The best validation/error was 0.2, at step 3");
        VERIFY_CONTAINS(thaw({"branch", "run", "--step", "best", "--out", "twig"}).output,
                        "step 3");
        VERIFY_STATUS(thaw({"export", "run", "--step", "worst", "--to", "w.safetensors"}), 2);

        remove(scratch / "held.csv");
        VERIFY_STATUS(thaw({"export", "run", "--step", "best", "--to", "w.safetensors"}), 0);
        QCOMPARE(copyOf(openSafetensors(scratch / "w.safetensors").tensors).at("p").values[0], 3);
        VERIFY_STATUS(
            thaw({"predict", "run", "--step", "best", "--input", "y=y.csv", "--to", "p.csv"}), 0);
        VERIFY_CONTAINS(bytesOf(scratch / "p.csv"), "\n3");
    }
};

QTEST_GUILESS_MAIN(RulesCommandTest)
#include "rules_command_test.moc"
