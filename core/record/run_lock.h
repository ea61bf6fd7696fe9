#pragma once

#include "core/base/error.h"

#include <filesystem>
#include <memory>

namespace thaw {

/// Another session writes to the run.
class RunInUse : public Error {
public:
    using Error::Error;
};

std::filesystem::path lockFile(const std::filesystem::path& run);

/// The right to write to a run, which ends with the process, however that ends.
///
/// It is a lock on a file, and a *claim* in that file for the mounts on which locks fail or are not
/// shared. The claim names the process, and changes every second.
class RunLock {
public:
    /// Throws RunInUse or WriteError. It waits as `heldForCertain` does.
    explicit RunLock(const std::filesystem::path& run);
    ~RunLock();
    RunLock(const RunLock&) = delete;
    RunLock& operator=(const RunLock&) = delete;

    /// Whether another process has taken the run, because this one had been silent for too long.
    bool lost() const;

    /// Asks without taking it, so that looking never turns a writer away. It never waits, and so
    /// may be wrong for some seconds about a process on another machine.
    static bool held(const std::filesystem::path& run);

    /// The same, but it watches another machine's claim until that changes or counts as dead.
    static bool heldForCertain(const std::filesystem::path& run);

    /// Whether the file holds no more than a lock's does.
    static bool isOwnFile(const std::filesystem::path& file);

private:
    struct Holder;
    std::unique_ptr<Holder> m_holder;
};

} // namespace thaw
