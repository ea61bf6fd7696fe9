#pragma once

#include "core/engine/graph/gradient_paths.h"
#include "core/engine/train/model.h"
#include "core/steer/steering.h"

namespace thaw {

/// What a steering means for a model's graph: which variables each loss reaches, and which each
/// objective updates.
class Routing {
public:
    /// It goes on reading `steering`.
    Routing(const Model& model, const Steering& steering);

    /// Call whenever a layer's gradient has been switched.
    void trace();

    const Steering& steering() const { return m_steering; }
    const GradientPaths& paths() const { return m_paths; }

    std::vector<int> enabledLosses(int objective) const;

    /// The variables with a differentiable path from a loss, or from an objective's enabled ones.
    const VariableSet& reachOfLoss(int loss) const { return m_reach[loss]; }
    VariableSet reachOfObjective(int objective) const;

    /// What an objective updates during a turn, if it is enabled.
    VariableSet updatedBy(int objective, int turn) const;

    bool whollyFrozen(const Signature& layer) const;

private:
    const Model& m_model;
    const Steering& m_steering;
    GradientPaths m_paths;
    std::vector<VariableSet> m_reach;
};

} // namespace thaw
