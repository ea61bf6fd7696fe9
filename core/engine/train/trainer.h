#pragma once

#include "core/base/progress.h"
#include "core/base/tensor_stream.h"
#include "core/engine/kernels/cpu_settings.h"
#include "core/engine/train/column.h"
#include "core/engine/train/divergence.h"
#include "core/experiment/experiment.h"
#include "core/steer/outline.h"
#include "core/steer/status.h"

#include <memory>
#include <span>

namespace thaw {

class Data;

/// All that a trainer needs, beside its experiment and data, to go on bit for bit. The data
/// position and the random state follow from the seed and the number of steps done.
struct TrainerState {
    std::int64_t stepsDone = 0;
    /// Weights and statistics under their own names (a tied one under its owner's only), and
    /// moments as "optimizer/OBJECTIVE/VARIABLE/SLOT".
    TensorMap tensors;
    /// Flags, rotation, optimizer step counts and all that commands have set.
    Value steering;

    bool operator==(const TrainerState&) const = default;
};

/// The same without a copy of the tensors, which stay in a trainer or a file.
struct StreamedState {
    std::int64_t stepsDone = 0;
    TensorStreams tensors;
    Value steering;

    TrainerState copy() const { return {stepsDone, copyOf(tensors), steering}; }
};

/// Runs an experiment a step at a time. It knows nothing of files or of the schedule: its owner
/// applies the commands that are due. One thread uses it at a time.
class Trainer {
public:
    enum class Start {
        Fresh,    ///< From the seed and the experiment's weights file.
        Restored, ///< `restore` follows, so the weights file is not read and need not exist.
    };

    /// Checks the model, the losses, the schedule's names and, if the data is loaded, its class
    /// numbers. With data that is only described, all works but stepping, validating and probing.
    Trainer(Experiment experiment, std::shared_ptr<const Data> data, const CpuSettings& cpu = {},
            Start start = Start::Fresh);
    ~Trainer();
    Trainer(const Trainer&) = delete;
    Trainer& operator=(const Trainer&) = delete;

    const Experiment& experiment() const;
    const std::shared_ptr<const Data>& data() const;
    Names notes() const;            ///< What the user should know of the data and the weights file.
    const CpuSettings& cpu() const; ///< With the defaults filled in.
    const Outline& outline() const;
    const std::vector<Column>& columns() const;
    std::int64_t stepsDone() const;

    const Steering& steering() const;

    /// The next step obeys.
    void steer(Steering next);

    /// Throws if the command does not fit the outline, and then nothing has changed.
    void apply(const Command& command);

    /// Takes one step, or throws Divergence.
    void step();

    /// The metrics of the last step, one for each column.
    std::span<const float> row() const;

    bool canValidate() const;

    /// Runs the validation examples, and puts the results into `row`. Never changes the run.
    void validate(const Progress& progress = {});

    /// Also measures how far each variable has moved, which costs a pass over those that trained.
    Status status(bool movement = true);

    /// What keeps the next step from learning; the same as in `status`, without its cost.
    std::vector<Finding> findings() const;

    /// The PyTorch `state_dict`, without `num_batches_tracked`: tied variables under both names.
    TensorMap weights() const;

    /// The part of `weights` that `name` selects.
    TensorMap weights(std::string_view name) const;

    /// Takes each tensor whose name and shape fit, and returns their names.
    Names adoptWeights(const TensorMap& tensors);

    TrainerState state() const { return streamedState().copy(); }

    /// These are good until the trainer changes.
    StreamedState streamedState() const;
    TensorStreams streamedWeights(std::string_view name = "*") const;

    /// Throws, at `place`, if the state is not of this experiment; then nothing has changed.
    void restore(const TrainerState& state, const Place& place = {});
    void restore(const StreamedState& state, const Place& place = {});

    /// The values of layers, submodels or fields on any number of examples, as in validation.
    /// `inputs` holds the fields that they depend on. Never changes the run.
    TensorMap evaluate(const TensorMap& inputs, const Names& outputs);

    /// The gradients that the variables selected would get from the next batch, held or not, summed
    /// over the enabled objectives. Those that no loss reaches are left out. Never changes the run.
    TensorMap probeGradients(std::string_view name);

    /// The first half of an objective's update on the next step's batch: its gradients by variable,
    /// before clipping. Throws Divergence.
    TensorMap gradients(std::string_view objective);

    /// The second half: clips and applies these in place of what `gradients` last gave. A variable
    /// that is left out stays as it is, and so does its optimizer state.
    void applyGradients(std::string_view objective, const TensorMap& gradients);

    /// Ends a step taken in halves, and fills `row`.
    void finishStep();

private:
    struct Parts;
    std::unique_ptr<Parts> m_parts;
};

} // namespace thaw
