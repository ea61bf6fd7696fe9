#include "core/session/shown_backend.h"

#include "core/record/run_files.h"
#include "core/session/run_start.h"

namespace thaw {

namespace {

class ShownBackend final : public Backend {
public:
    ShownBackend(RunStart start, BackendOrder order)
        : m_experiment(std::move(order.experiment)), m_start(std::move(start)),
          m_steering(m_start.steering), m_fields(order.checkpoint->data), m_cpu(order.cpu) {}

    Abilities abilities() const override {
        Abilities abilities = abilitiesOf(m_experiment);
        abilities.wired = false;
        abilities.weights = !m_state.tensors.empty();
        return abilities;
    }

    const Experiment& experiment() const override { return m_experiment; }
    const Outline& outline() const override { return m_start.outline; }
    const std::vector<Column>& columns() const override { return m_columns; }
    std::int64_t stepsDone() const override { return m_state.stepsDone; }
    const Steering& steering() const override { return m_steering; }
    void steer(Steering next) override { m_steering = std::move(next); }
    void step() override { fail(m_experiment.place, "can only be looked at here"); }
    std::span<const float> row() const override { return {}; }
    std::vector<Finding> findings() const override { return {}; }
    DataInfo fields() const override { return m_fields; }
    CpuSettings cpu() const override { return m_cpu; }

    Status status(bool /*movement*/) override {
        const std::size_t layers = outline().layers.size();
        Status status{.stepsDone = stepsDone(),
                      .steering = m_steering,
                      .timeShares = std::vector<float>(layers),
                      .losses = std::vector<Status::Loss>(outline().losses.size())};
        for (int variable = 0; variable < std::ssize(outline().variables); ++variable) {
            status.variables.push_back(
                {roleOf(m_steering, variable, m_steering.listedAnywhere(variable))});
        }
        for (const Steering::Objective& objective : m_steering.objectives) {
            std::vector<Flow>& flows = status.flows.emplace_back(layers, Flow::PassesThrough);
            for (int variable = 0; variable < std::ssize(outline().variables); ++variable) {
                Flow& flow = flows[outline().variables[variable].layer];
                flow =
                    !objective.listed[variable]
                        ? flow
                        : std::min(flow, m_steering.frozen[variable] ? Flow::Held : Flow::Updates);
            }
        }
        return status;
    }

    StreamedState streamedState() const override {
        if (std::ranges::any_of(m_steering.resets, std::identity())) {
            fail(m_experiment.place, "has reset an optimizer since its checkpoint, which only the "
                                     "program \"thaw\" can follow");
        }
        StreamedState state = m_state;
        const Value steering = toValue(m_steering, outline());
        for (const auto& [key, value] : steering.asTable()) {
            state.steering.set(key, value);
        }
        return state;
    }

    TensorStreams streamedWeights(std::string_view name) const override {
        TensorStreams weights = m_state.tensors;
        for (const Outline::Layer& layer : outline().layers) {
            for (const Outline::Slot& slot : layer.bindings) {
                if (const auto owner = weights.find(outline().variables[slot.variable].name);
                    owner != weights.end()) {
                    weights.emplace(slot.name, owner->second);
                }
            }
        }
        std::erase_if(weights, [&](const auto& entry) {
            return entry.first.starts_with("optimizer/") || !selects(name, entry.first);
        });
        return weights;
    }

    void restore(const StreamedState& state, const Place& place) override {
        try {
            m_steering = state.steering == Value() ? m_start.steering
                                                   : steeringFrom(state.steering, outline());
        } catch (const Error& error) {
            fail(place, "it does not fit its run: {}", error.cause());
        }
        m_state = state;
    }

private:
    Experiment m_experiment;
    RunStart m_start;
    Steering m_steering;
    DataInfo m_fields;
    CpuSettings m_cpu;
    std::vector<Column> m_columns;
    StreamedState m_state;
};

} // namespace

std::unique_ptr<Backend> makeShownBackend(const std::filesystem::path& run, BackendOrder order,
                                          BackendMaker make) {
    if (std::error_code ignored; make.make != nullptr && !exists(outlineFile(run), ignored)) {
        try {
            const auto model = make({.experiment = order.experiment, .progress = order.progress});
            return std::make_unique<ShownBackend>(RunStart{model->outline(), model->steering()},
                                                  std::move(order));
        } catch (const Error&) { // NOLINT(bugprone-empty-catch): the metrics tell enough.
        }
    }
    return std::make_unique<ShownBackend>(readRunStart(run), std::move(order));
}

} // namespace thaw
