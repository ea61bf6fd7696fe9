#pragma once

#include "core/session/backend.h"

namespace thaw {

/// A part of a model that is frozen, and that a loss could teach.
struct FrozenPart {
    std::string name;
    Command thaw; ///< Where a model has adapters, it thaws only those.
    VariableSet variables;
    /// Its gradient's norm over its weights', once it is probed. Negative if it got no gradient.
    double promise = -1;
};

/// The frozen blocks, or the frozen parts of the only one. `wired` is as in Abilities.
std::vector<FrozenPart> frozenParts(const Outline& outline, const Status& status, bool wired);

VariableSet variablesOf(std::span<const FrozenPart> parts);

/// Gives each part its promise, and returns whether it is among the `most` with the highest.
std::vector<bool> shortlist(std::span<FrozenPart> parts, std::span<const ProbeNorms> probed,
                            std::size_t most);

/// As a user would type it.
std::string commandText(const Command& command);

} // namespace thaw
