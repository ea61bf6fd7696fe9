#pragma once

#include <ctime>

namespace thaw {

/// Seconds from some fixed moment, to within a few milliseconds. It only reads memory that the
/// kernel keeps up to date, so it is cheap enough to call at every step.
inline double coarseSeconds() {
    timespec now{};
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    return static_cast<double>(now.tv_sec) + 1e-9 * static_cast<double>(now.tv_nsec);
}

} // namespace thaw
