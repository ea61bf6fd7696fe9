#pragma once

#include "core/session/backend.h"

namespace thaw {

/// Thaw's own engine as a back end: it runs an experiment a step at a time.
class Trainer final : public Backend {
public:
    enum class Start {
        Fresh,    ///< From the seed and the experiment's weights file.
        Restored, ///< `restore` follows, so the weights file is not read and need not exist.
    };

    /// Checks the model, the losses and, if the data is loaded, its class numbers. With data that
    /// is only described, all works but stepping, validating and probing. If `data` is a
    /// test set, `training` is where balanced class weights are counted.
    Trainer(Experiment experiment, std::shared_ptr<const Data> data, const CpuSettings& cpu = {},
            Start start = Start::Fresh, const Data* training = nullptr);
    ~Trainer() override;

    Abilities abilities() const override;
    const Experiment& experiment() const override;
    const Outline& outline() const override;
    const std::vector<Column>& columns() const override;
    std::int64_t stepsDone() const override;
    const Steering& steering() const override;
    void steer(Steering next) override;
    void step() override;
    std::span<const float> row() const override;
    Status status(bool movement = true) override;
    std::vector<Finding> findings() const override;
    StreamedState streamedState() const override;
    TensorStreams streamedWeights(std::string_view name = "*") const override;
    void restore(const StreamedState& state, const Place& place = {}) override;
    void restore(const BackendState& state, const Place& place = {});
    bool canValidate() const override;
    void validate(const Progress& progress = {}) override;
    TensorMap probeGradients(std::string_view name) override;
    std::vector<ProbeNorms> probe(const VariableSet& wanted) override;
    std::int64_t takePeakBytes() override;
    TensorMap evaluate(const TensorMap& inputs, const Names& outputs) override;
    Names adoptWeights(const TensorMap& tensors) override;
    std::shared_ptr<const Data> data() const override;
    DataInfo fields() const override;
    Names notes() const override;
    CpuSettings cpu() const override;
    void useKernels(const std::string& name) override;

    // A step in halves; see Stepper.
    TensorMap gradients(std::string_view objective);
    void applyGradients(std::string_view objective, const TensorMap& gradients);
    void finishStep();

private:
    struct Parts;
    std::unique_ptr<Parts> m_parts;
};

/// The BackendMaker of the engine.
extern const BackendMaker makeTrainer; // NOLINT(readability-identifier-naming): it is called.

} // namespace thaw
