#pragma once

#include "core/session/script_step.h"
#include "core/steer/status.h"

namespace thaw {

/// Learns from a script's steps which loss reaches which variable, and which get no gradient. A
/// script may pass parts by, as a router does its experts, so only a cut is believed at once.
class GradientWatch {
public:
    explicit GradientWatch(const Outline& outline);

    /// Call when a command has changed the steering.
    void notice(const Steering& before, const Steering& now);

    /// For a step that followed `steering`.
    void see(const ScriptStep& step, const Steering& steering);

    /// Whether the next step is to be traced. That is slow, so it is seldom.
    bool takeTraceWish();

    /// Changes whenever the findings may have.
    std::int64_t revision() const { return m_revision; }

    bool ungraded(int variable) const { return m_ungraded[variable]; }

    std::vector<Finding> findings(const Steering& steering) const;

    /// Fills in the cuts, and what each loss reaches.
    void describe(Status& status) const;

private:
    struct Loss {
        bool traced = false;
        VariableSet known; ///< Those that trained in a traced step.
        VariableSet reached;
        std::vector<LossTrace::Break> breaks;
    };

    struct Variable {
        std::int64_t idle = 0; ///< The steps in a row in which it was to be updated, and was not.
        bool updated = false;  ///< Ever.
        bool hasTwin = false;  ///< Its name differs from another's only in a number.
    };

    /// The variables that one loss cannot reach because of one break.
    struct Starvation {
        std::size_t loss;
        const LossTrace::Break* at;
        VariableSet variables;
    };

    void takeTrace(const LossTrace& trace, const VariableSet& asked);
    bool reachedByAny(int variable, const Steering& steering) const;
    void judge(const VariableSet& asked, const Steering& steering);
    std::vector<Starvation> starvations(const Steering& steering) const;

    const Outline& m_outline;
    std::vector<Loss> m_losses;
    std::vector<Variable> m_variables;
    VariableSet m_behindBreak;
    VariableSet m_ungraded;
    bool m_routed = false; ///< Variables have got a gradient after going without.
    bool m_wishesTrace = true;
    double m_tracesLeft;
    int m_stepsUntilWish = 0;
    std::int64_t m_revision = 0;
};

} // namespace thaw
