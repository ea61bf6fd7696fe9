#pragma once

#include "core/base/tensor.h"
#include "core/data/field_info.h"
#include "core/experiment/experiment.h"
#include "core/record/best_step.h"
#include "core/session/sequencer.h"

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
    bool best = false; ///< In place of `step`.

    /// With the number of the best step, if it names that. Throws if the run has none.
    RunMoment resolved() const { return best ? RunMoment{run, requireBestStep(run).step} : *this; }
};

/// What is needed of a moment. Short of its state, commands at that step may have been applied.
enum class Needed { Weights, Model, State };

/// The run at that moment, to be looked at: the one way to the weights of a step.
Sequencer sequencerAt(BackendMaker make, const RunMoment& moment, const RunOptions& options,
                      Needed needed = Needed::Model, Names* warnings = nullptr);

/// What to tell the user of a run's last step, if its best step is clearly better. Else empty.
std::string worseAtEnd(const std::optional<BestStep>& best, std::int64_t stepsDone);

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

/// A figure or a table, which come from the metrics and need no checkpoint. `write` gets the last
/// step, and returns its warnings.
Exported exportRecorded(const RunMoment& moment, const std::filesystem::path& file,
                        const RunOptions& options, const std::function<Names(std::int64_t)>& write);

/// One of those by the file's ending: .csv, .toml, or .safetensors with the weights or a whole
/// `checkpoint`. Without `make` it throws at what only the engine can tell.
Exported exportRun(BackendMaker make, const RunMoment& moment, const std::filesystem::path& file,
                   bool checkpoint = false, const RunOptions& options = {});

} // namespace thaw
