#pragma once

#include "core/base/tensor.h"
#include "core/data/field_info.h"
#include "core/experiment/experiment.h"
#include "core/session/backend.h"
#include "core/session/run_options.h"

#include <cstdint>
#include <filesystem>
#include <optional>

namespace thaw {

/// A moment of a run. The functions below only read the run, from any thread, and it may be in
/// use. Where no checkpoint is at that step they train up to it, which needs the data.
struct RunMoment {
    /// A run's folder, or a checkpoint file.
    std::filesystem::path run;
    /// Before the commands at this step. Absent: all that the run has recorded.
    std::optional<std::int64_t> step;
};

struct Exported {
    std::int64_t step = 0;
    Names warnings;
};

/// All that it takes to predict with a run's model.
struct TrainedModel : Exported {
    Experiment experiment;
    DataInfo data;
    TensorMap weights;
};

TrainedModel trainedModel(BackendMaker make, const RunMoment& moment,
                          const RunOptions& options = {});

/// The weights as a PyTorch `state_dict`.
Exported exportWeights(BackendMaker make, const RunMoment& moment,
                       const std::filesystem::path& file, const RunOptions& options = {});

Exported exportCheckpoint(BackendMaker make, const RunMoment& moment,
                          const std::filesystem::path& file, const RunOptions& options = {});

/// The experiment with the applied commands as its schedule, which trains to the same bits. If the
/// run began from weights that the experiment does not give, they are put in a file beside it.
/// Of a script's run it is the schedule alone.
Exported exportExperiment(BackendMaker make, const RunMoment& moment,
                          const std::filesystem::path& file, const RunOptions& options = {});

} // namespace thaw
