#pragma once

#include "core/base/names.h"
#include "core/experiment/command.h"

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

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
    enum class Kind { Cut, Unreached, AllFrozen, NoLoss, NothingToUpdate, ZeroGradient };

    Kind kind = Kind::Cut;
    std::string message; ///< Whole sentences, naming the layer, the loss and the variables.
    std::string layer;   ///< Where to look, if it is about one.
    std::optional<Command> remedy;

    bool operator==(const Finding&) const = default;
};

/// The state of a trainer between two steps, by value. Its lists run parallel to the Outline's.
struct Status {
    struct Variable {
        bool frozen = false;
        Role role = Role::Training;
        double rateScale = 1;
        std::optional<float> gradientNorm; ///< Of its update in the last step, if it had one.
        std::optional<float> probeNorm;    ///< From the latest probe, while it is held.
        /// The length of its change over the steps since the status before, and its own length.
        /// A group has moved by sqrt(sum of moved^2) / sqrt(sum of length^2).
        float moved = 0;
        float length = 0;
    };

    struct Layer {
        bool straightThrough = false;
        float timeShare = 0; ///< Of a step, from 0 to 1.
    };

    struct Loss {
        bool enabled = true;
        double weight = 1;
        std::optional<float> value; ///< In the last step.
        std::vector<int> reaches;   ///< Variables with a differentiable path from it.
    };

    struct Objective {
        bool enabled = true;
        Names trains;
        double learningRate = 0; ///< As set, before warm-up and decay.
        std::vector<bool> lists; ///< By variable: whether `trains` selects it.
        std::vector<Flow> flow;  ///< By layer, as if the objective were enabled.
    };

    std::int64_t stepsDone = 0;
    std::vector<Variable> variables;
    std::vector<Layer> layers;
    std::vector<Loss> losses;
    std::vector<Objective> objectives;
    command::Rotate rotation; ///< Without members if there is none.
    int turn = -1;            ///< The member that the next step trains, or -1.
    std::vector<Cut> cuts;
    std::vector<Finding> findings;
    std::int64_t cacheBytes = 0; ///< Held by the outputs of frozen layers.
};

} // namespace thaw
