#pragma once

#include "core/base/error.h"

#include <filesystem>

namespace thaw {

/// Another session writes to the run.
class RunInUse : public Error {
public:
    using Error::Error;
};

std::filesystem::path lockFile(const std::filesystem::path& run);

/// The right to write to a run. The system takes it back when the process ends, however it ends.
class RunLock {
public:
    /// Throws RunInUse or WriteError.
    explicit RunLock(const std::filesystem::path& run);
    ~RunLock();
    RunLock(const RunLock&) = delete;
    RunLock& operator=(const RunLock&) = delete;

    /// Asks without taking it, so that looking never turns a writer away.
    static bool held(const std::filesystem::path& run);

private:
    int m_descriptor;
};

} // namespace thaw
