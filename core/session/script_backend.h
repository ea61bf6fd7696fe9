#pragma once

#include "core/record/metrics_row.h"
#include "core/session/backend.h"
#include "core/session/script_gradients.h"

namespace thaw {

/// The back end of a user's own script: the framework computes, and this is told what came of it.
/// Without a script, as when its run is looked at, it has what its checkpoint had.
class ScriptBackend : public Backend {
public:
    /// Throws if the run cannot obey the command now.
    using Vetting = std::function<void(const Command&)>;

    /// `described` is as in script_outline.h.
    ScriptBackend(Experiment experiment, Value described);

    /// For the checkpoint of a script's run.
    static std::unique_ptr<Backend> make(BackendOrder order);

    /// From here on checkpoints hold the script's own state.
    void attach(ScriptHost& host, Vetting vetting = {});

    /// The script has lent its step, with a validation or without.
    void allowTrials(bool validates) { m_lent = validates; }

    const Value& described() const { return m_described; }

    /// Takes another description. What commands have set stays, for all that keeps its name.
    void redescribe(Value described);

    /// The entries of the script's schedule file, when it was last read.
    const std::vector<ScheduleEntry>& scheduleFile() const { return m_scheduleFile; }
    void setScheduleFile(std::vector<ScheduleEntry> entries) {
        m_scheduleFile = std::move(entries);
    }

    /// Adds those of the losses, validation values and logged values that are new. Returns whether
    /// any were.
    bool addNames(const Names& losses, const Names& validated = {}, const Names& logged = {});

    /// Takes these flags, without a word to the script, which has set them.
    void takeFlags(VariableSet frozen);

    /// What the next `step` records. Without this, its row is empty.
    void measureStep(const ScriptStep& step);
    void setValidation(const NamedValues& values);

    /// Tells of an update that was not made, until the next step or `restore`.
    void setNotFinite(const std::string& problem, bool hasBest);

    /// The moment that a command has asked to go back to, once.
    std::optional<Value> takeRestore() { return std::exchange(m_restore, std::nullopt); }
    bool takeTraceWish() { return m_gradients->takeTraceWish(); }

    /// Changes with what the next step is to do.
    std::int64_t revision() const { return m_revision; }
    /// Changes whenever the findings may have.
    std::int64_t findingsRevision() const { return m_gradients->revision(); }

    /// What `restore` was given, until a script is attached.
    const ScriptState& restored() const { return m_restored; }
    std::int64_t restoredFormat() const { return m_restoredFormat; }

    Abilities abilities() const override;
    const Experiment& experiment() const override { return m_experiment; }
    const Outline& outline() const override { return m_outline; }
    const std::vector<Column>& columns() const override { return m_row->columns(); }
    std::int64_t stepsDone() const override { return m_stepsDone; }
    const Steering& steering() const override { return m_steering; }
    void check(const Command& command) const override;
    void steer(Steering next) override;
    void step() override;
    std::span<const float> row() const override { return m_row->values(); }
    Status status(bool movement) override;
    std::vector<Finding> findings() const override;
    StreamedState streamedState() const override;
    StreamedState bareState() const override;
    TensorStreams streamedWeights(std::string_view name) const override;
    void restore(const StreamedState& state, const Place& place) override;
    void adoptColumns(const std::vector<Column>& columns) override;
    std::int64_t takePeakBytes() override {
        return m_host != nullptr ? m_host->takePeakBytes() : 0;
    }
    std::vector<ProbeNorms> probe(const VariableSet& wanted) override;
    std::unique_ptr<Loan> lend(const VariableSet& mayChange) override;

private:
    void describe(Value described, const Names& losses);
    void makeRow();
    VariableSet taught() const;
    std::vector<Flow> flowOf(const Steering::Objective& objective, const Status& status) const;

    Experiment m_experiment;
    Value m_described;
    std::vector<ScheduleEntry> m_scheduleFile;
    ScriptHost* m_host = nullptr;
    Vetting m_vetting;
    std::optional<bool> m_lent; ///< Whether a validation is lent too.
    ScriptState m_restored;
    std::int64_t m_restoredFormat = kStoredFormat;
    Outline m_outline;
    Steering m_steering;
    Names m_validated;
    Names m_logged;
    std::optional<MetricsRow> m_row;
    bool m_measured = false;
    std::optional<GradientWatch> m_gradients;
    std::int64_t m_stepsDone = 0;
    std::int64_t m_revision = 0;
    std::vector<Status::Variable> m_measures; ///< Movement and probes.
    bool m_movementMeasured = false;
    std::optional<Value> m_restore;
    std::optional<Finding> m_notFinite;
};

/// Under their names in a checkpoint.
TensorStreams tensorsOf(const ScriptState& state);

} // namespace thaw
