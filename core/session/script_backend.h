#pragma once

#include "core/record/metrics_row.h"
#include "core/session/backend.h"

namespace thaw {

/// All of a script that a checkpoint holds, beside its steering.
struct ScriptState {
    TensorStreams weights;
    TensorStreams others;
    std::string text;
};

/// The back end of a user's own script: the framework computes, and this is told what came of it.
/// Without a script, as when its run is looked at, it has what its checkpoint had.
class ScriptBackend final : public Backend {
public:
    using Capture = std::function<ScriptState()>;

    /// `described` is the outline as the binding gives it, with the flags and rates to start from.
    ScriptBackend(Experiment experiment, Value described, Capture capture = {});

    /// For the checkpoint of a script's run.
    static std::unique_ptr<Backend> make(BackendOrder order);

    /// From here on checkpoints hold the script's own state. Returns what was restored.
    ScriptState attach(Capture capture);

    /// Adds those of the losses and validation values that are new. Returns whether any were.
    bool addNames(const Names& losses, const Names& validated);

    /// What the next `step` records. `losses` runs parallel to the outline's. `norms` is by
    /// objective and variable, and negative where there was no update.
    void measureStep(std::span<const float> losses, std::span<const double> objectives,
                     const std::vector<std::vector<double>>& norms);
    void setValidation(const std::string& name, double value);
    void setMovement(std::vector<float> moved, std::vector<float> lengths);

    /// The variables that get no gradient, and by module what cuts it off.
    void explain(VariableSet ungraded, std::map<std::string, std::string> cuts);

    /// Changes with what the next step is to do.
    std::int64_t revision() const { return m_revision; }

    Abilities abilities() const override { return abilitiesOf(m_experiment); }
    const Experiment& experiment() const override { return m_experiment; }
    const Outline& outline() const override { return m_outline; }
    const std::vector<Column>& columns() const override { return m_row->columns(); }
    std::int64_t stepsDone() const override { return m_stepsDone; }
    const Steering& steering() const override { return m_steering; }
    void steer(Steering next) override;
    void step() override;
    std::span<const float> row() const override { return m_row->values(); }
    Status status(bool movement) override;
    std::vector<Finding> findings() const override;
    StreamedState streamedState() const override;
    TensorStreams streamedWeights(std::string_view name) const override;
    void restore(const StreamedState& state, const Place& place) override;
    void adoptColumns(const std::vector<Column>& columns) override;

private:
    void makeRow();
    VariableSet taught() const;
    VariableSet starved() const;
    std::vector<Flow> flowOf(const Steering::Objective& objective) const;

    Experiment m_experiment;
    Value m_described;
    Capture m_capture;
    ScriptState m_restored;
    Outline m_outline;
    Steering m_steering;
    Names m_validated;
    std::optional<MetricsRow> m_row;
    std::int64_t m_stepsDone = 0;
    std::int64_t m_revision = 0;
    std::vector<float> m_moved;
    std::vector<float> m_lengths;
    VariableSet m_ungraded;
    std::map<std::string, std::string> m_cuts;
};

/// Throws if the description is not of a model that Thaw can show.
Outline scriptOutline(const Value& described);

} // namespace thaw
