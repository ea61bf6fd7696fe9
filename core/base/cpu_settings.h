#pragma once

#include "core/base/error.h"
#include "core/base/machine.h"
#include "core/base/names.h"

#include <cstdint>
#include <optional>
#include <string>

namespace thaw {

/// How the engine uses the machine. Only the kernels decide the last bits of a run.
struct CpuSettings {
    int threads = 0;     ///< 0: defaultThreads().
    std::string kernels; ///< Empty: defaultKernels().
    /// The budget for outputs of frozen layers. Absent: the experiment's, or else the default.
    std::optional<std::int64_t> cacheBytes;
};

/// The kernel builds that this processor runs, fastest first, out of "avx512", "avx2" and
/// "baseline".
Names availableKernels();

/// Throws unless this processor runs the build of that name.
void requireKernels(const std::string& name, const Place& place);

/// The build that the environment variable THAW_KERNELS names, or else the fastest. Throws if it
/// names one that is unknown or that this processor cannot run.
std::string defaultKernels();

/// `asked` or, if that is empty, the build that a run `recorded` if this processor runs it.
std::string kernelsInPlaceOf(const std::string& recorded, const std::string& asked);

} // namespace thaw
