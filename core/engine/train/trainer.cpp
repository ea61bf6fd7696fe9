#include "core/engine/train/trainer.h"

#include "core/engine/train/diagnosis.h"
#include "core/engine/train/evaluation.h"
#include "core/engine/train/start_weights.h"
#include "core/engine/train/status_meter.h"
#include "core/engine/train/trainer_state.h"

namespace thaw {

struct Trainer::Parts {
    Parts(Experiment experiment, std::shared_ptr<const Data> data, const CpuSettings& cpu)
        : parts(std::move(experiment), std::move(data), cpu), stepper(parts) {}

    int objectiveNamed(std::string_view name) const {
        return parts.steering.objectiveNamed(std::string(name), {});
    }

    StepParts parts;
    Stepper stepper;
    StatusMeter meter;
    Names weightNotes;
};

Trainer::Trainer(Experiment experiment, std::shared_ptr<const Data> data, const CpuSettings& cpu,
                 Start start)
    : m_parts(std::make_unique<Parts>(std::move(experiment), std::move(data), cpu)) {
    StepParts& parts = m_parts->parts;
    m_parts->stepper.requireRoomToStart(start == Start::Fresh);
    parts.model.registry.allocate();
    if (start == Start::Fresh) {
        m_parts->weightNotes = startWeights(parts.experiment, parts.model.registry);
    }
}

Trainer::~Trainer() = default;

const Experiment& Trainer::experiment() const {
    return m_parts->parts.experiment;
}

const std::shared_ptr<const Data>& Trainer::data() const {
    return m_parts->parts.data;
}

Names Trainer::notes() const {
    Names notes = data()->notes();
    notes.insert(notes.end(), m_parts->weightNotes.begin(), m_parts->weightNotes.end());
    return notes;
}

const CpuSettings& Trainer::cpu() const {
    return m_parts->parts.cpu.settings();
}

const Outline& Trainer::outline() const {
    return m_parts->parts.model.outline;
}

const std::vector<Column>& Trainer::columns() const {
    return m_parts->parts.row.columns();
}

std::int64_t Trainer::stepsDone() const {
    return m_parts->parts.stepsDone;
}

void Trainer::check(const Command& command, const Place& place) const {
    m_parts->parts.steering.check(command, place);
}

void Trainer::apply(const Command& command) {
    check(command);
    const Steering::Effect effect = m_parts->parts.steering.apply(command);
    if (effect.replan) {
        m_parts->stepper.forgetPlans();
    }
    for (std::size_t variable = 0; variable < effect.reset.size(); ++variable) {
        for (Optimizer& optimizer : m_parts->parts.optimizers) {
            if (effect.reset[variable]) {
                optimizer.moments()[variable] = {};
            }
        }
    }
}

void Trainer::step() {
    m_parts->stepper.step();
}

std::span<const float> Trainer::row() const {
    return m_parts->parts.row.values();
}

bool Trainer::canValidate() const {
    return m_parts->parts.canValidate();
}

void Trainer::validate(const Progress& progress) {
    if (canValidate()) {
        runValidation(m_parts->parts, progress);
    }
}

Status Trainer::status() {
    return m_parts->meter.read(m_parts->parts, m_parts->stepper);
}

std::vector<Finding> Trainer::findings() const {
    return Diagnosis(m_parts->parts.model, m_parts->parts.steering)
        .findings(m_parts->stepper.zeroStreaks());
}

TensorMap Trainer::weights() const {
    return weights("*");
}

TensorMap Trainer::weights(std::string_view name) const {
    return copyOf(streamedWeights(name));
}

TensorStreams Trainer::streamedWeights(std::string_view name) const {
    TensorStreams tensors;
    for (const auto& [key, variable] : m_parts->parts.model.registry.byName()) {
        if (selects(name, key)) {
            tensors[key] = streamOf(variable->shape, variable->data());
        }
    }
    return tensors;
}

Names Trainer::adoptWeights(const TensorMap& tensors) {
    Names adopted;
    for (const auto& [name, variable] : m_parts->parts.model.registry.byName()) {
        const auto found = tensors.find(name);
        if (found != tensors.end() && found->second.shape == variable->shape) {
            variable->assign(found->second.values);
            adopted.push_back(name);
        }
    }
    m_parts->stepper.restart(m_parts->stepper.prober().lastProbe());
    m_parts->meter.forget();
    return adopted;
}

StreamedState Trainer::streamedState() const {
    return captureState(m_parts->parts, m_parts->stepper);
}

void Trainer::restore(const TrainerState& state, const Place& place) {
    restore(StreamedState{state.stepsDone, streamsOf(state.tensors), state.steering}, place);
}

void Trainer::restore(const StreamedState& state, const Place& place) {
    restoreState(state, place, m_parts->parts, m_parts->stepper);
    m_parts->meter.forget();
}

TensorMap Trainer::evaluate(const TensorMap& inputs, const Names& outputs) {
    StepParts& parts = m_parts->parts;
    return Evaluation(parts.model.graph, parts.cpu, parts.arena, parts.experiment.seed)
        .run(inputs, outputs);
}

TensorMap Trainer::probeGradients(std::string_view name) {
    const FlushDenormals flush;
    m_parts->parts.requireData();
    return m_parts->stepper.prober().gradients(
        m_parts->parts.model.registry.select({std::string(name)}, {}));
}

TensorMap Trainer::gradients(std::string_view objective) {
    return m_parts->stepper.gradients(m_parts->objectiveNamed(objective));
}

void Trainer::applyGradients(std::string_view objective, const TensorMap& gradients) {
    m_parts->stepper.applyGradients(m_parts->objectiveNamed(objective), gradients);
}

void Trainer::finishStep() {
    m_parts->stepper.finishStep();
}

} // namespace thaw
