#pragma once

#include "core/engine/train/step_parts.h"
#include "core/session/backend.h"

namespace thaw {

/// Runs backward passes that update nothing, to show what held variables would learn. When it does
/// so follows from estimates of cost rather than from a clock, so a replay has the same columns.
class Prober {
public:
    explicit Prober(StepParts& parts);

    /// Call whenever what trains has changed.
    void forget();

    /// Probes the held variables on the next step's batch if that is due, and puts their norms
    /// into the row in the making. Returns whether it did.
    bool probeIfDue(const StepPlan& plan) { return m_parts.stepsDone >= m_nextLook && look(plan); }

    /// From the latest probe that had it.
    std::optional<float> norm(int variable) const;
    std::int64_t stepOfNorm(int variable) const { return m_steps[variable]; }
    void dropNorms(const VariableSet& outdated) { assignTo(m_squares, outdated, -1.0); }

    /// Probes them now, for `norm` but not for any row.
    std::vector<ProbeNorms> measure(const VariableSet& wanted);

    /// Of the variables in the set, summed over the enabled objectives.
    TensorMap gradients(const VariableSet& wanted);

    /// The step before which it last probed, or -1. It belongs to a run's state.
    std::int64_t lastProbe() const { return m_lastProbe; }
    void setLastProbe(std::int64_t stepsDone);

private:
    bool look(const StepPlan& plan);
    /// Keeps their norms, and returns the squares by variable, negative for the others.
    std::vector<double> probeNow(const VariableSet& wanted);
    bool due(const StepPlan& plan) const;
    std::int64_t interval(const StepPlan& plan) const;

    /// Calls use(variable, gradient) for each enabled objective's share of `wanted`.
    template <typename Use>
    void run(const VariableSet& wanted, Use use);

    StepParts& m_parts;
    double m_cost = 0; ///< Of a forward and a whole backward pass.
    std::int64_t m_lastProbe = -1;
    std::int64_t m_nextLook = 0;
    std::vector<double> m_squares; ///< By variable; negative before its first probe.
    std::vector<std::int64_t> m_steps;
};

} // namespace thaw
