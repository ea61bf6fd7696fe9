#pragma once

#include "core/steer/steering.h"

namespace thaw {

/// Decides which of the changes that a script makes to its own flags go into the journal. A flag
/// that is switched again and again is left out until it has come to rest. The rows of the metrics
/// have every step all the same.
class FlagJournal {
public:
    /// The commands that tell of a change from `before` to `now`, or of earlier ones.
    std::vector<Command> commandsFor(const VariableSet& before, const VariableSet& now,
                                     const VariableSet& commanded, std::int64_t step,
                                     const Outline& outline);

    /// Whether changes that were left out may be due by now.
    bool due(std::int64_t step) const { return step >= m_nextLook; }

private:
    struct Flag {
        std::int64_t lastChange = 0;
        int quickChanges = 0;
        bool behind = false; ///< The journal has it the other way.
    };

    std::vector<Flag> m_flags;
    std::int64_t m_nextLook = Value::kMost;
};

} // namespace thaw
