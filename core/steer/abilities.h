#pragma once

#include <string_view>

namespace thaw {

/// What a back end can do beside obeying a steering. The window offers just that.
struct Abilities {
    bool rewinds = false; ///< It computes its steps from a checkpoint, so it can replay and branch.
    bool probes = false;  ///< It has `probe`.
    bool previews = false; ///< It has `evaluate`.
    bool lends = false;    ///< It has `lend`, for trials.
    bool restores = false; ///< It obeys the command `restore`.

    // These do not depend on its data, or on whether it is live.

    bool ownLoop = true; ///< Thaw takes its steps and validates them, and not a script.
    /// It has flags and rates of its own, which count until a command sets them.
    bool steersItself = false;
    /// Its layers' inputs and shapes are known, and so what each loss reaches.
    bool wired = true;
    bool knowsColumns = true; ///< It names no loss or metric as it goes.
    bool weights = true;      ///< It has them. A run whose checkpoints are gone has none.
};

/// What a script in that framework can do, whatever its data and whether or not it is live. With
/// none, what Thaw's own engine can.
inline Abilities abilitiesIn(std::string_view framework) {
    const bool engine = framework.empty();
    return {.ownLoop = engine, .steersItself = !engine, .wired = engine, .knowsColumns = engine};
}

} // namespace thaw
