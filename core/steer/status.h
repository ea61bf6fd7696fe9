#pragma once

#include "core/steer/steering.h"

namespace thaw {

/// What the next step does with a variable, and why.
enum class Role { Training, Frozen, Waiting, InNoObjective, NoGradient };

/// How one objective's gradient meets one layer.
enum class Flow {
    Updates,       ///< It updates at least one of the layer's variables.
    Held,          ///< Listed in `trains` and reached, but frozen or waiting.
    PassesThrough, ///< Not updated, and the gradient goes through it to layers that are.
    NotListed,     ///< Reached, but outside `trains`.
    Cut,           ///< A loss depends on it, but every path is cut.
    Unreached,     ///< No enabled loss of the objective depends on it.
};

/// A layer at which a loss's gradient stops, although variables lie below it.
struct Cut {
    std::string layer;
    std::string loss;
    bool intended = false;   ///< At `stop_gradient`.
    bool repairable = false; ///< The `gradient` command can make it straight-through.
    /// Variables below it that an objective with this loss lists, and that the loss cannot reach
    /// by any other path.
    Names starved;
    /// Those of them that another path from this loss still reaches, with a part of the gradient.
    Names partial;

    bool operator==(const Cut&) const = default;
};

/// Something that keeps the model from learning, and that the user is told of.
struct Finding {
    enum class Kind {
        Cut,
        Unreached,
        AllFrozen,
        NoLoss,
        NothingToUpdate,
        NoRate,
        ZeroGradient,
        NotFinite
    };

    Kind kind = Kind::Cut;
    std::string message; ///< Whole sentences, naming the layer, the loss and the variables.
    std::string layer;   ///< Where to look, if it is about one.
    std::optional<Command> remedy;

    bool operator==(const Finding&) const = default;
};

/// A back end between two steps, by value. Its lists run parallel to the Outline's.
struct Status {
    struct Variable {
        Role role = Role::Training;
        std::optional<float> gradientNorm; ///< Of its update in the last step, if it had one.
        std::optional<float> probeNorm;    ///< From the latest probe, while it is held.
        /// The length of its change over the steps since the status before, and its own length.
        /// A group has moved by sqrt(sum of moved^2) / sqrt(sum of length^2).
        float moved = 0;
        float length = 0;
        std::int64_t probeStep = 0; ///< The step whose row has `probeNorm`.
    };

    struct Loss {
        std::optional<float> value; ///< In the last step.
        std::vector<int> reaches;   ///< Variables with a differentiable path from it.
        bool reachKnown = true;     ///< In a script, only once a step has been traced.
    };

    std::int64_t stepsDone = 0;
    Steering steering;
    std::vector<Variable> variables;
    std::vector<float> timeShares; ///< By layer: of a step, from 0 to 1.
    std::vector<Loss> losses;
    std::vector<std::vector<Flow>> flows; ///< By objective, as if it were enabled, and by layer.
    std::vector<Cut> cuts;
    std::vector<Finding> findings;
    std::int64_t cacheBytes = 0; ///< Held by the outputs of frozen layers.
    bool movementMeasured = false;

    /// Takes a steering that the back end has yet to hear of, so that a click shows at once.
    void anticipate(Steering next);

    /// Takes the last step's losses, norms and movement from a status of the same outline.
    void keepMeasures(const Status& earlier);
};

/// The variables whose last probe says nothing any more, once the steering has changed.
VariableSet outdatedProbes(const Steering& from, const Steering& to);

/// What a steering alone says of a variable, given whether a gradient that an enabled objective
/// would apply reaches it.
Role roleOf(const Steering& steering, int variable, bool taught);

/// Says so if the next step will update nothing. `taught` is as above, by variable.
void addIdleness(std::vector<Finding>& findings, const Outline& outline, const Steering& steering,
                 const VariableSet& taught);

/// For another process. Reading throws if the value is not of this outline.
Value toValue(const Status& status, const Outline& outline);
Status statusFrom(const Value& stored, const Outline& outline);

} // namespace thaw
