#pragma once

#include "core/engine/graph/gradient_paths.h"
#include "core/engine/train/model.h"
#include "core/engine/train/rotation.h"

namespace thaw {

/// All that commands set: the registry's flags and factors, and the rest here. From it follows
/// which variables each objective updates.
class Steering {
public:
    struct Objective {
        bool enabled = true;
        Names trains;
        VariableSet listed;
        double learningRate = 0;
    };

    /// What a command leaves to its caller.
    struct Effect {
        bool replan = false;
        VariableSet reset; ///< Their optimizer state is to be forgotten. May be empty.
    };

    /// Also checks the names in the experiment's objectives and schedule.
    Steering(const Experiment& experiment, Model& model);

    void check(const Command& command, const Place& place) const;

    /// The command must have passed `check`.
    Effect apply(const Command& command);

    const std::vector<double>& lossWeights() const { return m_lossWeights; }
    bool lossEnabled(int loss) const { return m_lossEnabled[loss]; }
    const std::vector<Objective>& objectives() const { return m_objectives; }
    bool straightThrough(int layer) const { return m_straightThrough[layer]; }
    Rotation& rotation() { return m_rotation; }
    const Rotation& rotation() const { return m_rotation; }
    const GradientPaths& paths() const { return m_paths; }

    /// Throws with the nearest spelling.
    int objectiveNamed(const std::string& name, const Place& place) const;

    std::vector<int> enabledLosses(int objective) const;

    /// The variables with a differentiable path from a loss, or from an objective's enabled ones.
    const VariableSet& reachOfLoss(int loss) const { return m_reach[loss]; }
    VariableSet reachOfObjective(int objective) const;

    /// Frozen, or waiting during that turn.
    bool held(const Variable& variable, int turn) const {
        return variable.frozen || m_rotation.waits(variable.index, turn);
    }

    /// What an objective updates during a turn, if it is enabled.
    VariableSet updatedBy(int objective, int turn) const;

    /// Whether an enabled objective lists the variable.
    bool listedAnywhere(int variable) const;

    Value toValue() const;

    /// Throws if the value is not of this experiment; then nothing has changed.
    void restore(const Value& stored, const Place& place);

private:
    struct Checker;
    struct Applier;

    std::vector<int> objectivesNamed(const std::string& name, const Place& place) const;
    int lossNamed(const std::string& name, const Place& place) const;
    int switchableLayer(const std::string& name, const Place& place) const;
    void tracePaths();

    Model* m_model;
    std::vector<double> m_lossWeights;
    std::vector<bool> m_lossEnabled;
    std::vector<Objective> m_objectives;
    std::vector<bool> m_straightThrough; ///< By layer of the file.
    Rotation m_rotation;
    GradientPaths m_paths;
    std::vector<VariableSet> m_reach;
};

} // namespace thaw
