#pragma once

#include "core/engine/train/routing.h"
#include "core/steer/status.h"

namespace thaw {

/// Updates in a row with a gradient of exactly zero, after which the user is told.
constexpr std::int64_t kLongZeroStreak = 100;

/// Explains where each gradient goes, where it stops, and what the next step will do.
class Diagnosis {
public:
    Diagnosis(const Model& model, const Routing& routing);

    Role role(int variable) const { return roleOf(m_steering, variable, m_taught[variable]); }

    /// By layer of the file.
    std::vector<Flow> flow(int objective) const;

    /// For enabled and disabled losses alike.
    const std::vector<Cut>& cuts() const { return m_cuts; }

    std::vector<Finding> findings(const std::vector<std::int64_t>& zeroStreaks) const;

private:
    void findCuts(int loss);
    VariableSet listedWith(int loss, bool enabledOnly) const;
    void addCutFindings(std::vector<Finding>& findings) const;
    void addUnreached(std::vector<Finding>& findings) const;
    void addZeroGradients(const std::vector<std::int64_t>& streaks,
                          std::vector<Finding>& findings) const;

    const Model& m_model;
    const Routing& m_routing;
    const Steering& m_steering;
    VariableSet m_taught; ///< Listed and reached by one enabled objective, held or not.
    std::vector<Cut> m_cuts;
    std::vector<std::pair<int, VariableSet>> m_starved; ///< By cut: its loss, and what it starves.
};

} // namespace thaw
