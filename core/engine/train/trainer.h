#pragma once

#include "core/engine/train/evaluation.h"
#include "core/engine/train/make_trainer.h"
#include "core/engine/train/status_meter.h"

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

    Abilities abilities() const override;
    const Experiment& experiment() const override { return m_parts->experiment; }
    const Outline& outline() const override { return m_parts->model.outline; }
    const std::vector<Column>& columns() const override { return m_parts->row.columns(); }
    std::int64_t stepsDone() const override { return m_parts->stepsDone; }
    const Steering& steering() const override { return m_parts->steering; }
    void steer(Steering next) override;
    void step() override { m_stepper->step(); }
    std::span<const float> row() const override { return m_parts->row.values(); }
    Status status(bool movement = true) override;
    std::vector<Finding> findings() const override;
    StreamedState streamedState() const override;
    TensorStreams streamedWeights(std::string_view name = "*") const override;
    void restore(const StreamedState& state, const Place& place = {}) override;
    bool canValidate() const override { return m_parts->canValidate(); }
    void validate(const Progress& progress = {}) override;
    TensorMap probeGradients(std::string_view name) override;
    std::vector<ProbeNorms> probe(const VariableSet& wanted) override;
    std::int64_t takePeakBytes() override;
    TensorMap evaluate(const TensorMap& inputs, const Names& outputs) override;
    Names adoptWeights(const TensorMap& tensors) override;
    std::shared_ptr<const Data> data() const override { return m_parts->data; }
    DataInfo fields() const override { return m_parts->data->info(); }
    Names notes() const override;
    CpuSettings cpu() const override { return m_parts->cpu.settings(); }
    void useKernels(const std::string& name) override;

    void validate(const Progress& progress, const Onlooker& onlooker) {
        runValidation(*m_parts, progress, onlooker);
    }

    /// For a step in halves.
    Stepper& stepper() { return *m_stepper; }

private:
    // Both are made anew for other kernels.
    std::unique_ptr<StepParts> m_parts;
    std::unique_ptr<Stepper> m_stepper = std::make_unique<Stepper>(*m_parts);
    StatusMeter m_meter;
};

} // namespace thaw
