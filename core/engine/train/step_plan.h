#pragma once

#include "core/engine/graph/plan.h"
#include "core/engine/train/prefix_cache.h"
#include "core/engine/train/routing.h"

namespace thaw {

/// One pass of a step: forward, and backward for one objective.
struct PassPlan {
    int objective = -1;      ///< -1 in a pass that only computes the losses.
    std::vector<int> losses; ///< The objective's enabled ones.
    std::vector<Variable*> updated;
    std::vector<Variable*> moved; ///< Stored statistics.
    Plan whole;
    std::optional<Plan> shortened; ///< Starts from the cached values of frozen layers.
};

/// The passes of every step, until a command or the rotation changes what trains.
struct StepPlan {
    int turn = -1;
    /// One for each enabled objective, or else one without. The first computes every loss.
    std::vector<PassPlan> passes;
    Index size = 0; ///< Floats of memory for the largest.
    /// Estimates of a step's cost, without and with the values of frozen layers at hand.
    double cost = 0;
    double costOfRest = 0;
};

/// Makes plans from the present steering.
class StepPlanner {
public:
    StepPlanner(Model& model, const Routing& routing, const PrefixCache& cache)
        : m_model(model), m_routing(routing), m_steering(routing.steering()), m_cache(cache) {}

    StepPlan step(int turn) const;

    /// A pass that computes every loss and changes nothing.
    PassPlan lossesOnly() const;

    /// A pass that gives an objective's gradients for `wanted` and changes nothing.
    Plan probe(int objective, const VariableSet& wanted) const;

private:
    PlanRequest requestFor(int objective, const VariableSet& wanted, bool updates) const;
    PassPlan pass(int objective, int turn, bool first) const;

    Model& m_model;
    const Routing& m_routing;
    const Steering& m_steering;
    const PrefixCache& m_cache;
};

} // namespace thaw
