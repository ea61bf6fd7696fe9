#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace thaw {

/// What the holder of a run's lock writes into its file.
struct RunClaim {
    std::string token;      ///< Random, and the same for as long as the lock is held.
    std::int64_t beats = 0; ///< Rises every second.
    std::int64_t time = 0;  ///< Of the last beat, in seconds since 1970.
    std::string machine;    ///< Where `process` means something: a boot, and a namespace in it.
    std::int64_t process = 0;
    std::string started;   ///< Tells that process from a later one with its number.
    std::int64_t held = 0; ///< The descriptor by which it holds the file.
    std::uint64_t device = 0;
    std::uint64_t node = 0; ///< Of the file, so that a copy of the run is known for one.

    /// This process's, on the file that is open as `descriptor`.
    static RunClaim own(int descriptor);

    /// Nothing if the file has none, or is damaged.
    static std::optional<RunClaim> in(int descriptor);

    /// These never change the size of the file, which mounts remember for long. Failures pass.
    void write(int descriptor) const;
    static void erase(int descriptor);

    /// Whether its process holds this very file, if that can be seen from here.
    std::optional<bool> standsOn(int descriptor) const;
};

} // namespace thaw
