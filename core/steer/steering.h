#pragma once

#include "core/steer/outline.h"
#include "core/steer/rotation.h"

#include <optional>

namespace thaw {

/// All that commands set, as a plain value: the only truth about what trains. Its lists run
/// parallel to an Outline's.
struct Steering {
    struct Objective {
        bool enabled = true;
        Names trains{"*"};
        VariableSet listed;         ///< What `trains` selects.
        double learningRate = 0;    ///< Before warm-up and decay.
        bool rateCommanded = false; ///< In a script, whose own rate counts until then.

        bool operator==(const Objective&) const = default;
    };

    Steering() = default;

    /// Everything trains, with weights and factors of 1.
    explicit Steering(const Outline& outline);

    VariableSet frozen;
    /// In a script: those whose flag a command has set. The others follow the script's own flags.
    /// Empty in the engine.
    VariableSet commanded;
    std::vector<double> rateScales;
    /// By variable. When it rises, a back end forgets the optimizer's state. It is not stored.
    std::vector<std::int64_t> resets;
    std::vector<bool> lossEnabled;
    std::vector<double> lossWeights;
    std::vector<Objective> objectives;
    std::vector<bool> straightThrough; ///< By layer.
    Rotation rotation;
    std::optional<std::int64_t> seed; ///< In place of the experiment's.
    bool stopped = false; ///< The run is to end here. Its sequencer takes this in and clears it.
    /// "best" or a step, whose weights a script is to take back. Its back end clears this.
    std::optional<Value> restore;

    /// Frozen, or waiting during that turn.
    bool held(int variable, int turn) const {
        return frozen[variable] || rotation.waits(variable, turn);
    }

    /// From here on their flags are the commands' alone.
    void claim(const VariableSet& variables);

    /// Whether an enabled objective lists the variable.
    bool listedAnywhere(int variable) const;

    bool operator==(const Steering&) const = default;
};

/// The steering after a command. Throws, at `place`, if the command does not fit the outline.
Steering apply(Steering steering, const Outline& outline, const Command& command,
               const Place& place = {});

/// The same for a change that a script has made by itself, which claims no variable or rate.
Steering applyOwn(const Steering& steering, const Outline& outline, const Command& command);

/// Commands that lead from one steering to the other, but for what cannot be taken back.
std::vector<Command> commandsBetween(const Steering& from, const Steering& to,
                                     const Outline& outline);

/// By name, for a checkpoint. Reading throws if the value is not of this outline.
Value toValue(const Steering& steering, const Outline& outline);
Steering steeringFrom(const Value& stored, const Outline& outline);

} // namespace thaw
