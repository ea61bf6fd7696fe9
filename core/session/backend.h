#pragma once

#include "core/base/cpu_settings.h"
#include "core/experiment/experiment.h"
#include "core/record/checkpoint.h"
#include "core/record/column.h"
#include "core/session/divergence.h"
#include "core/steer/status.h"

#include <memory>

namespace thaw {

class Data;

inline Abilities abilitiesOf(const Experiment& experiment) {
    return abilitiesIn(experiment.framework);
}

class Backend;

/// A live back end's state, set aside for a trial. It is given back when this ends, at the latest.
class Loan {
public:
    virtual ~Loan() = default;

    /// A back end at that state, whose steps draw the batches and random numbers of `seed`. Only
    /// one lives at a time.
    virtual std::unique_ptr<Backend> branch(int seed) = 0;

    /// Leaves every bit as it was.
    virtual void giveBack() = 0;
};

struct ProbeNorms {
    float gradient = -1; ///< Negative if it gets none.
    float weights = 0;
};

/// Computes the steps that a steering asks for. It knows nothing of files or of the schedule. One
/// thread uses it at a time.
class Backend {
public:
    Backend() = default;
    virtual ~Backend() = default;
    Backend(const Backend&) = delete;
    Backend& operator=(const Backend&) = delete;

    virtual Abilities abilities() const = 0;
    virtual const Experiment& experiment() const = 0;
    virtual const Outline& outline() const = 0;
    virtual const std::vector<Column>& columns() const = 0;
    virtual std::int64_t stepsDone() const = 0;

    virtual const Steering& steering() const = 0;

    /// Throws if a command that fits the outline cannot be obeyed just now.
    virtual void check(const Command& /*command*/) const {}

    /// The next step obeys.
    virtual void steer(Steering next) = 0;

    /// Takes one step and advances the rotation, or throws Divergence.
    virtual void step() = 0;

    /// The metrics of the last step, one for each column.
    virtual std::span<const float> row() const = 0;

    /// Measuring `movement` costs a copy of the weights, and a pass over those that trained.
    virtual Status status(bool movement) = 0;

    /// What keeps the next step from learning; the same as in `status`, without its cost.
    virtual std::vector<Finding> findings() const = 0;

    /// These are good until the back end changes. The weights are those that `name` selects of the
    /// `state_dict`, with tied variables under both names.
    virtual StreamedState streamedState() const = 0;
    virtual TensorStreams streamedWeights(std::string_view name) const = 0;

    /// The state without its tensors, or anything else that is costly to get.
    virtual StreamedState bareState() const { return {stepsDone(), {}, streamedState().steering}; }

    /// Throws, at `place`, if the state is not of this experiment; then nothing has changed.
    virtual void restore(const StreamedState& state, const Place& place) = 0;

    // The rest is for the back ends that have it.

    virtual bool canValidate() const { return false; }

    /// Runs the validation examples, and puts the results into `row`. Never changes the run.
    virtual void validate(const Progress& /*progress*/) {}

    /// The gradients that the variables selected would get from the next batch, held or not, summed
    /// over the enabled objectives. Those that no loss reaches are left out. Never changes the run.
    virtual TensorMap probeGradients(std::string_view /*name*/) { return {}; }

    /// The norms of those gradients, by variable. The next status shows them.
    virtual std::vector<ProbeNorms> probe(const VariableSet& /*wanted*/) { return {}; }

    /// `mayChange` are the variables that a branch may update.
    virtual std::unique_ptr<Loan> lend(const VariableSet& /*mayChange*/) { return nullptr; }

    /// The most memory that its steps have taken since the last call; 0 if it cannot tell.
    virtual std::int64_t takePeakBytes() { return 0; }

    /// The values of layers, submodels or fields on any number of examples, as in validation.
    /// `inputs` holds the fields that they depend on. Never changes the run.
    virtual TensorMap evaluate(const TensorMap& /*inputs*/, const Names& /*outputs*/) { return {}; }

    /// Takes each tensor whose name and shape fit, and returns their names.
    virtual Names adoptWeights(const TensorMap& /*tensors*/) { return {}; }

    /// Learns the losses that a run's metrics name and that it has not met itself.
    virtual void adoptColumns(const std::vector<Column>& /*columns*/) {}

    virtual std::shared_ptr<const Data> data() const { return nullptr; }
    virtual DataInfo fields() const { return {}; }
    virtual Names notes() const { return {}; } ///< What the user should know of what it read.

    /// With the defaults filled in.
    virtual CpuSettings cpu() const { return {1, "baseline"}; }
    virtual void useKernels(const std::string& /*name*/) {}

    /// Throws if the command does not fit the outline, and then nothing has changed.
    void apply(const Command& command) { steer(thaw::apply(steering(), outline(), command)); }

    TensorMap weights(std::string_view name = "*") const { return copyOf(streamedWeights(name)); }
    BackendState state() const { return streamedState().copy(); }
};

/// What a back end is made from.
struct BackendOrder {
    Experiment experiment;
    CpuSettings cpu;
    /// The checkpoint of this experiment that `restore` will follow with, or null.
    const Checkpoint* checkpoint = nullptr;
    /// If it is only to be looked at: the fields that stand in for the data, which is not read.
    const DataInfo* described = nullptr;
    std::shared_ptr<const Data> data; ///< Of this experiment, if another back end has loaded it.
    std::optional<KeptSplit> split;   ///< Of weights that it is to adopt.
    Progress progress;
};

/// The data that a stored run needs is missing or has changed.
class NoRunData : public Error {
public:
    using Error::Error;
};

/// A kind of back end, such as `makeTrainer`.
struct BackendMaker {
    using Make = std::unique_ptr<Backend> (*)(BackendOrder order);
    /// The part of `migrateExperiment` that only the engine can do.
    using MigrateData = bool (*)(std::int64_t format, Value& document, const DataInfo& data);

    constexpr BackendMaker(Make how, MigrateData migration = nullptr)
        : make(how), migrateData(migration) {}

    std::unique_ptr<Backend> operator()(BackendOrder order) const { return make(std::move(order)); }

    Make make;
    MigrateData migrateData;
};

} // namespace thaw
