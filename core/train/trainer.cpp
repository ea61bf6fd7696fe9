#include "core/train/trainer.h"

#include "core/train/diagnosis.h"
#include "core/train/evaluation.h"
#include "core/train/start_weights.h"
#include "core/train/status_meter.h"
#include "core/train/trainer_state.h"

namespace thaw {

struct Trainer::Parts {
    Parts(Experiment experiment, std::shared_ptr<const Data> data, const EngineSettings& engine)
        : bench(std::move(experiment), std::move(data), engine), stepper(bench) {}

    int objectiveNamed(std::string_view name) const {
        return bench.steering.objectiveNamed(std::string(name), {});
    }

    Workbench bench;
    Stepper stepper;
    StatusMeter meter;
};

Trainer::Trainer(Experiment experiment, std::shared_ptr<const Data> data,
                 const EngineSettings& engine, Start start)
    : m_parts(std::make_unique<Parts>(std::move(experiment), std::move(data), engine)) {
    Workbench& bench = m_parts->bench;
    m_parts->stepper.requireRoomToStart();
    bench.model.registry.allocate();
    if (start == Start::Fresh) {
        startWeights(bench.experiment, bench.model.registry);
    }
}

Trainer::~Trainer() = default;

const Experiment& Trainer::experiment() const {
    return m_parts->bench.experiment;
}

const std::shared_ptr<const Data>& Trainer::data() const {
    return m_parts->bench.data;
}

const EngineSettings& Trainer::engine() const {
    return m_parts->bench.engine.settings();
}

const Outline& Trainer::outline() const {
    return m_parts->bench.model.outline;
}

const std::vector<Column>& Trainer::columns() const {
    return m_parts->bench.row.columns();
}

std::int64_t Trainer::stepsDone() const {
    return m_parts->bench.stepsDone;
}

void Trainer::check(const Command& command, const Place& place) const {
    m_parts->bench.steering.check(command, place);
}

void Trainer::apply(const Command& command) {
    check(command);
    const Steering::Effect effect = m_parts->bench.steering.apply(command);
    if (effect.replan) {
        m_parts->stepper.forgetPlans();
    }
    for (std::size_t variable = 0; variable < effect.reset.size(); ++variable) {
        for (Optimizer& optimizer : m_parts->bench.optimizers) {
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
    return m_parts->bench.row.values();
}

bool Trainer::canValidate() const {
    return m_parts->bench.canValidate();
}

void Trainer::validate(const Progress& progress) {
    if (canValidate()) {
        runValidation(m_parts->bench, progress);
    }
}

Status Trainer::status() {
    return m_parts->meter.read(m_parts->bench, m_parts->stepper);
}

std::vector<Finding> Trainer::findings() const {
    return Diagnosis(m_parts->bench.model, m_parts->bench.steering)
        .findings(m_parts->stepper.zeroStreaks());
}

TensorMap Trainer::weights() const {
    return weights("*");
}

TensorMap Trainer::weights(std::string_view name) const {
    TensorMap tensors;
    for (const auto& [key, variable] : m_parts->bench.model.registry.byName()) {
        if (selects(name, key)) {
            tensors[key] = variable->tensor();
        }
    }
    return tensors;
}

Names Trainer::adoptWeights(const TensorMap& tensors) {
    Names adopted;
    for (const auto& [name, variable] : m_parts->bench.model.registry.byName()) {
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

TrainerState Trainer::state() const {
    return captureState(m_parts->bench, m_parts->stepper);
}

void Trainer::restore(const TrainerState& state, const Place& place) {
    restoreState(state, place, m_parts->bench, m_parts->stepper);
    m_parts->meter.forget();
}

TensorMap Trainer::evaluate(const TensorMap& inputs, const Names& outputs) {
    Workbench& bench = m_parts->bench;
    return Evaluation(bench.model.graph, bench.engine, bench.arena, bench.experiment.seed)
        .run(inputs, outputs);
}

TensorMap Trainer::probeGradients(std::string_view name) {
    const FlushDenormals flush;
    m_parts->bench.requireData();
    return m_parts->stepper.prober().gradients(
        m_parts->bench.model.registry.select({std::string(name)}, {}));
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
