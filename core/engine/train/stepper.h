#pragma once

#include "core/engine/train/prober.h"
#include "core/engine/train/rollback.h"

namespace thaw {

/// Takes the steps: forward, backward, clip and update for each objective, all or nothing.
class Stepper {
public:
    explicit Stepper(StepParts& parts);

    /// Call whenever what trains has changed. The next step plans again.
    void forgetPlans();

    /// Throws unless the weights and the first steps fit in memory. Allocates neither. A `fresh`
    /// run must also be able to take its first step.
    void requireRoomToStart(bool fresh);

    void step();

    /// The first half of an objective's update on the next step's batch: its gradients by variable,
    /// before clipping. Throws Divergence.
    TensorMap gradients(std::string_view name);

    /// The second half: clips and applies these in place of what `gradients` last gave. A variable
    /// that is left out stays as it is, and so does its optimizer state.
    void applyGradients(std::string_view ofObjective, const TensorMap& gradients);

    /// Ends a step taken in halves, and fills the row.
    void finishStep();

    /// The memory that the largest of the present plans works in.
    Index plannedFloats() const;

    Prober& prober() { return m_prober; }
    const Prober& prober() const { return m_prober; }

    /// How many of a variable's latest updates in a row had a gradient of exactly zero, although a
    /// loss was left.
    const std::vector<std::int64_t>& zeroStreaks() const { return m_zeroStreaks; }

    /// The seconds that each node has lately taken. Asking has the next step timed.
    const std::vector<double>& nodeSeconds();

    /// For when the state has been replaced.
    void restart(std::int64_t lastProbe);

private:
    StepPlan& currentPlan();
    double bytesToStart(const StepPlan& plan) const;
    void requireBatchStatistics() const;
    void open(const StepPlan& plan);
    void abandon();
    Plan& runPass(PassPlan& pass, bool first);
    void requireLosses(StepPlan& plan, const PassPlan* next);
    PassPlan* passOf(int objective);

    /// Records the norms, clips and updates. gradientOf(variable) is null for one to leave alone.
    /// Returns false, having changed nothing, if a gradient is not finite. Throws Divergence
    /// if a weight would not be.
    template <typename GradientOf>
    bool update(const PassPlan& pass, bool revocable, const GradientOf& gradientOf);

    [[noreturn]] void diverge(PassPlan& pass);
    [[noreturn]] void overflow(const PassPlan& pass, const Variable& variable);

    StepParts& m_parts;
    Prober m_prober;
    Rollback m_rollback;
    std::vector<std::optional<StepPlan>> m_plans; ///< By turn, from -1. Empty after a command.
    std::vector<double> m_squares;                ///< By variable, within one update.
    std::vector<std::int64_t> m_zeroStreaks;
    std::vector<double> m_seconds;
    bool m_timed = false;
    bool m_open = false; ///< A step has begun.
    bool m_hasLosses = false;
    bool m_perfectFit = false; ///< Every loss of the latest pass was all but 0.
    std::int64_t m_probeBefore = -1;
};

} // namespace thaw
