#pragma once

#include "core/base/progress.h"
#include "core/engine/kernels/cpu_settings.h"

namespace thaw {

/// How a run is opened or made.
struct RunOptions {
    /// What is left at its default is taken from the run, if there is one.
    CpuSettings cpu;
    /// "FIELD=PATH" for data that has moved. FIELD may begin with "train." or "validation.".
    Names dataPaths;
    Progress progress;
};

} // namespace thaw
