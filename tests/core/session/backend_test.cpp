#include "core/experiment/start_steering.h"
#include "core/formats/toml.h"
#include "core/record/metrics_reader.h"
#include "core/record/metrics_row.h"
#include "core/session/run_export.h"
#include "core/session/run_view.h"
#include "core/session/script_run.h"
#include "tests/core/session/steered_run.h"
#include "tests/support/errors.h"
#include "tests/support/tensor_files.h"
#include "tests/support/weights_host.h"

using namespace thaw;
using namespace thaw::test;

namespace {

/// A back end that shares nothing with the engine: each of two numbers counts its own updates.
class Counter final : public Backend {
public:
    explicit Counter(Experiment experiment)
        : m_experiment(std::move(experiment)), m_outline(outlineOfTwo()),
          m_steering(startSteering(m_experiment, m_outline)), m_row(m_outline, {}, false) {}

    static std::unique_ptr<Backend> make(BackendOrder order) {
        return std::make_unique<Counter>(std::move(order.experiment));
    }

    Abilities abilities() const override { return {.rewinds = true}; }
    const Experiment& experiment() const override { return m_experiment; }
    const Outline& outline() const override { return m_outline; }
    const std::vector<Column>& columns() const override { return m_row.columns(); }
    std::int64_t stepsDone() const override { return m_steps; }
    const Steering& steering() const override { return m_steering; }
    void steer(Steering next) override { m_steering = std::move(next); }
    std::span<const float> row() const override { return m_row.values(); }
    Status status(bool /*movement*/) override { return {m_steps, m_steering}; }
    std::vector<Finding> findings() const override { return {}; }
    TensorStreams streamedWeights(std::string_view /*name*/) const override {
        return streamsOf(m_counts);
    }

    void step() override {
        m_row.start();
        for (const int variable : {0, 1}) {
            if (!m_steering.held(variable, m_steering.rotation.nextTurn())) {
                m_row.addUpdate(0, variable,
                                ++m_counts[m_outline.variables[variable].name].values[0]);
            }
        }
        m_row.finish();
        m_steering.rotation.advance();
        ++m_steps;
    }

    StreamedState streamedState() const override {
        return {m_steps, streamsOf(m_counts), toValue(m_steering, m_outline)};
    }

    void restore(const StreamedState& state, const Place& /*place*/) override {
        m_steering = steeringFrom(state.steering, m_outline);
        m_counts = copyOf(state.tensors);
        m_steps = state.stepsDone;
    }

private:
    static Outline outlineOfTwo() {
        Outline outline{
            {{"A", {1}}, {"B", {1}}},
            {{.name = "A", .bindings = {{"A", 0}}}, {.name = "B", .bindings = {{"B", 1}}}},
            {},
            {{"total"}}};
        outline.index();
        return outline;
    }

    Experiment m_experiment;
    Outline m_outline;
    Steering m_steering;
    MetricsRow m_row;
    TensorMap m_counts{{"A", Tensor::zeros({1})}, {"B", Tensor::zeros({1})}};
    std::int64_t m_steps = 0;
};

std::pair<float, float> countsOf(Session& session) {
    const TensorMap counts = session.backend().weights();
    return {counts.at("A").values[0], counts.at("B").values[0]};
}

/// A script with the same two numbers.
struct CountingScript {
    TensorMap counts{{"A.w", Tensor::zeros({1})}, {"B.w", Tensor::zeros({1})}};
    ScriptRun run;

    CountingScript(const Scratch& scratch, const std::string& folder,
                   const std::string& schedule = {})
        : run({scratch / folder, "Counting",
               parseToml(R"(framework = "Plain"
              variables = [{ name = "A.w", shape = [1], frozen = false }, { name = "B.w", shape = [1], frozen = true }]
              layers = [{ name = "A", type = "t", summary = "", variables = { "A.w" = 0 } }, { name = "B", type = "t", summary = "", variables = { "B.w" = 1 } }]
              objectives = [{ name = "total", optimizer = "SGD", learning_rate = 1, variables = [0, 1] }]
              losses = [])",
                         ""),
               scratch.write("plan.toml", schedule), true},
              std::make_unique<WeightsHost>(counts)) {
        if (const auto& file = run.startingState()) {
            for (auto& [name, count] : counts) {
                readCheckpoint(*file).state.tensors.at(name).read(0, count.values);
            }
        }
    }

    void train(std::int64_t until) {
        while (run.session().stepsDone() < until && !run.session().finished()) {
            std::vector<ScriptStep::Update> updates;
            int variable = 0;
            for (auto& [name, count] : counts) {
                if (!run.backend().steering().frozen[variable]) {
                    updates.emplace_back(variable, ++count.values[0]);
                }
                ++variable;
            }
            run.finishStep({.losses = {{"error", 0.5}}, .objectives = {0.5}, .updates = {updates}});
            run.attend();
        }
    }
};

} // namespace

class BackendTest : public QObject {
    Q_OBJECT

private slots:
    void aSecondBackEndResumesReplaysAndBranches() {
        const Scratch scratch;
        const auto session =
            Session::create(Counter::make,
                            parseExperiment("model.layers = [{}]\nschedule = [{ at = 2, rotate = "
                                            "['A', 'B'], every = 3 }, { at = 20, stop = true }]",
                                            "e.toml"),
                            scratch / "run");
        while (session->stepsDone() < 11) {
            session->step();
        }
        session->apply(Command("freeze", "A"));
        session->step();
        const auto resumed =
            Session::resume(Counter::make, crashedCopy(*session, scratch / "crashed"));
        for (Session* each : {session.get(), resumed.get()}) {
            trainUnsteered(*each);
            QCOMPARE(each->stepsDone(), 20);
            QCOMPARE(countsOf(*each), std::pair(8.0F, 14.0F));
            each->close();
        }
        QCOMPARE(countsOf(*Session::replay(Counter::make, scratch / "run", scratch / "replay")),
                 std::pair(8.0F, 14.0F));
        QCOMPARE(csvOfRun(scratch / "replay"), csvOfRun(scratch / "crashed"));
        QCOMPARE(countsOf(*Session::branch(Counter::make, scratch / "run", 6, scratch / "branch")),
                 std::pair(5.0F, 3.0F));
    }

    void aScriptNamesItsLossesAsItGoes() {
        const Scratch scratch;
        CountingScript script(scratch, "run");
        RunView view(nullptr, scratch / "run");
        for (const std::int64_t step : {3, 5}) {
            script.train(step);
            script.run.session().flush();
            script.run.addValidation({{"score", step}});
        }
        script.run.session().apply(Command("disable", "error"));
        script.run.close(true);
        const QString csv = csvOfRun(scratch / "run");
        VERIFY_CONTAINS(csv,
                        "step,loss/error,validation/score,objective/total,grad_norm/A,grad_norm/B");
        for (const char* row : {"\n2,0.5,,0.5,2,,", "\n3,0.5,3,0.5,3,,", "\n5,0.5,5,0.5,5,,"}) {
            VERIFY_CONTAINS(csv, row);
        }
        QCOMPARE(view.report().status.steering.lossEnabled, std::vector{false});
        VERIFY_CONTAINS(view.whyUntrainable().c_str(), "resume=True");
        exportWeights(nullptr, {scratch / "run"}, scratch / "w.safetensors");
        QVERIFY(readSafetensors(scratch / "w.safetensors").tensors == script.counts);
    }

    void aKilledScriptMeetsItsCommandsAgain() {
        const Scratch scratch;
        const char* plan = "schedule = [{ at = 6, unfreeze = 'B' }, { at = 12, freeze = 'B' }]";
        CountingScript script(scratch, "run", plan);
        script.train(4);
        script.run.session().saveCheckpoint();
        script.train(8);
        script.run.session().apply(Command("freeze", "A"));
        script.train(9);
        crashedCopy(script.run.session(), scratch / "killed");
        CountingScript again(scratch, "killed", plan);
        QCOMPARE(again.run.session().stepsDone(), 4);
        for (CountingScript* each : {&script, &again}) {
            each->train(15);
            each->run.close(true);
        }
        QVERIFY(again.counts == script.counts);
        QCOMPARE(csvOfRun(scratch / "killed"), csvOfRun(scratch / "run"));

        exportExperiment(nullptr, {scratch / "killed"}, scratch / "clicks.toml");
        CountingScript later(scratch, "later", bytesOf(scratch / "clicks.toml").toStdString());
        later.train(15);
        QVERIFY(later.counts == script.counts);
    }

    void aScriptsScheduleIsChecked() {
        const Scratch scratch;
        VERIFY_CONTAINS(
            errorOf([&] {
                CountingScript(scratch, "a", "schedule = [{ at = 6, freeze = 'C' }]").train(0);
            }),
            "plan.toml:1");
        VERIFY_CONTAINS(
            errorOf([&] {
                CountingScript(scratch, "b", "schedule = [{ at = 0, disable = 'eror' }]").train(1);
            }),
            "did you mean \"error\"");
    }
};

QTEST_APPLESS_MAIN(BackendTest)
#include "backend_test.moc"
