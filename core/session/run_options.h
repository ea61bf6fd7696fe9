#pragma once

#include "core/base/cpu_settings.h"
#include "core/base/progress.h"

#include <memory>

namespace thaw {

class Data;

/// How a run is opened or made.
struct RunOptions {
    /// What is left at its default is taken from the run, if there is one.
    CpuSettings cpu;
    /// "FIELD=PATH" for data that has moved. FIELD may begin with "train." or "validation.".
    Names dataPaths;
    Progress progress;
    std::shared_ptr<const Data> data; ///< The run's, if it has been loaded already.
};

} // namespace thaw
