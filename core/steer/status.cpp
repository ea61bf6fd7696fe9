#include "core/steer/status.h"

namespace thaw {

VariableSet outdatedProbes(const Steering& from, const Steering& to) {
    const auto teachesAlike = [](const Steering::Objective& a, const Steering::Objective& b) {
        return a.enabled == b.enabled && a.trains == b.trains;
    };
    const bool otherGradients = from.lossEnabled != to.lossEnabled ||
                                from.lossWeights != to.lossWeights ||
                                from.straightThrough != to.straightThrough ||
                                !std::ranges::equal(from.objectives, to.objectives, teachesAlike);
    VariableSet outdated(to.frozen.size());
    for (std::size_t i = 0; i < outdated.size(); ++i) {
        outdated[i] = otherGradients || from.frozen[i] != to.frozen[i];
    }
    return outdated;
}

void Status::anticipate(Steering next) {
    const VariableSet outdated = outdatedProbes(steering, next);
    for (int variable = 0; variable < std::ssize(variables); ++variable) {
        Role& role = variables[variable].role;
        role = roleOf(next, variable, role != Role::NoGradient && next.listedAnywhere(variable));
        if (outdated[variable]) {
            variables[variable].probeNorm.reset();
        }
    }
    steering = std::move(next);
    steering.restore.reset();
}

void Status::keepMeasures(const Status& earlier) {
    if (earlier.variables.size() != variables.size() || earlier.losses.size() != losses.size()) {
        return;
    }
    const VariableSet outdated = outdatedProbes(earlier.steering, steering);
    for (std::size_t i = 0; i < variables.size(); ++i) {
        Variable kept = earlier.variables[i];
        kept.role = variables[i].role;
        kept.moved = steering.frozen[i] ? 0 : kept.moved;
        if (kept.role == Role::Training || variables[i].probeNorm || outdated[i]) {
            kept.probeNorm = variables[i].probeNorm;
            kept.probeStep = variables[i].probeStep;
        }
        variables[i] = kept;
    }
    for (std::size_t i = 0; i < losses.size(); ++i) {
        losses[i].value = earlier.losses[i].value;
    }
    movementMeasured = earlier.movementMeasured;
}

Role roleOf(const Steering& steering, int variable, bool taught) {
    if (steering.frozen[variable]) {
        return Role::Frozen;
    }
    if (taught) {
        return steering.held(variable, steering.rotation.nextTurn()) ? Role::Waiting
                                                                     : Role::Training;
    }
    return steering.listedAnywhere(variable) ? Role::NoGradient : Role::InNoObjective;
}

void addIdleness(std::vector<Finding>& findings, const Outline& outline, const Steering& steering,
                 const VariableSet& taught) {
    const auto add = [&](Finding::Kind kind, const std::string& cause) {
        findings.push_back({kind, cause + " Steps go on, but nothing is updated."});
    };
    bool anyLoss = outline.losses.empty(); // A script may not have named its losses yet.
    for (std::size_t i = 0; i < outline.objectives.size(); ++i) {
        for (const int loss : outline.objectives[i].losses) {
            anyLoss = anyLoss || (steering.objectives[i].enabled && steering.lossEnabled[loss]);
        }
    }
    bool learns = false;
    for (std::size_t i = 0; i < taught.size(); ++i) {
        learns = learns || (taught[i] && !steering.frozen[i]);
    }
    const bool allFrozen = !taught.empty() && std::ranges::count(steering.frozen, false) == 0;
    if (allFrozen) {
        add(Finding::Kind::AllFrozen, "Everything is frozen.");
    }
    if (!anyLoss) {
        add(Finding::Kind::NoLoss, "No loss is on.");
    }
    if (!allFrozen && anyLoss && !learns) {
        add(Finding::Kind::NothingToUpdate,
            taught.empty() ? "The model has no variables."
                           : "No enabled loss reaches a variable that may train.");
    }
}

} // namespace thaw
