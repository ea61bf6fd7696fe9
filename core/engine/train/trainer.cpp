#include "core/engine/train/trainer.h"

#include "core/engine/train/diagnosis.h"
#include "core/engine/train/format_1_data.h"
#include "core/engine/train/run_data.h"
#include "core/engine/train/start_weights.h"

namespace thaw {

Trainer::Trainer(Experiment experiment, std::shared_ptr<const Data> data, const CpuSettings& cpu,
                 Start start, const Data* training)
    : m_parts(std::make_unique<StepParts>(std::move(experiment), std::move(data), cpu, training)) {
    StepParts& parts = *m_parts;
    m_stepper->requireRoomToStart(start == Start::Fresh);
    parts.model.registry.allocate();
    if (start == Start::Fresh) {
        std::ranges::move(startWeights(parts.experiment, parts.model.registry),
                          std::back_inserter(parts.notes));
    }
}

Names Trainer::notes() const {
    Names notes = data()->notes();
    notes.insert(notes.end(), m_parts->notes.begin(), m_parts->notes.end());
    return notes;
}

void Trainer::useKernels(const std::string& name) {
    CpuSettings settings = cpu();
    if (std::exchange(settings.kernels, name) == name) {
        return;
    }
    // The state is handed over, since the memory may not hold it twice.
    auto next = std::make_unique<StepParts>(experiment(), data(), settings);
    for (const auto& [key, variable] : next->model.registry.byName()) {
        if (key == variable->name) {
            variable->takeValues(*m_parts->model.registry.byName().at(key));
        }
    }
    next->optimizers = std::move(m_parts->optimizers);
    next->steer(m_parts->steering);
    next->stepsDone = m_parts->stepsDone;
    const std::int64_t lastProbe = m_stepper->prober().lastProbe();
    m_stepper = std::make_unique<Stepper>(*next);
    m_stepper->restart(lastProbe);
    m_parts = std::move(next);
    m_meter.forget();
}

Abilities Trainer::abilities() const {
    const bool loaded = m_parts->data->loaded();
    return {.rewinds = loaded, .probes = loaded, .previews = loaded};
}

void Trainer::steer(Steering next) {
    Steering before = m_parts->steering;
    for (std::size_t variable = 0; variable < next.resets.size(); ++variable) {
        for (Optimizer& optimizer : m_parts->optimizers) {
            if (next.resets[variable] != before.resets[variable]) {
                optimizer.moments()[variable] = {};
            }
        }
    }
    m_stepper->prober().dropNorms(outdatedProbes(before, next));
    // Plans read these numbers as they run, so a schedule that sets them at each step stays cheap.
    before.lossWeights = next.lossWeights;
    before.rateScales = next.rateScales;
    for (std::size_t i = 0; i < next.objectives.size(); ++i) {
        before.objectives[i].learningRate = next.objectives[i].learningRate;
    }
    if (before != next) {
        m_stepper->forgetPlans();
    }
    m_parts->steer(std::move(next));
}

void Trainer::validate(const Progress& progress) {
    if (canValidate()) {
        runValidation(*m_parts, progress);
    }
}

Status Trainer::status(bool movement) {
    return m_meter.read(*m_parts, *m_stepper, movement);
}

std::vector<Finding> Trainer::findings() const {
    return findingsOf(*m_parts, *m_stepper, Diagnosis(m_parts->model, m_parts->routing));
}

TensorStreams Trainer::streamedWeights(std::string_view name) const {
    TensorStreams tensors;
    for (const auto& [key, variable] : m_parts->model.registry.byName()) {
        if (selects(name, key)) {
            tensors[key] = streamOf(variable->shape, variable->data());
        }
    }
    return tensors;
}

Names Trainer::adoptWeights(const TensorMap& tensors) {
    Names adopted;
    for (const auto& [name, variable] : m_parts->model.registry.byName()) {
        const auto found = tensors.find(name);
        if (found != tensors.end() && found->second.shape == variable->shape) {
            variable->assign(found->second.values);
            adopted.push_back(name);
        }
    }
    m_stepper->restart(m_stepper->prober().lastProbe());
    m_meter.forget();
    return adopted;
}

TensorMap Trainer::evaluate(const TensorMap& inputs, const Names& outputs) {
    StepParts& parts = *m_parts;
    return Evaluation(parts.model.graph, parts.cpu, parts.arena, parts.experiment.seed)
        .run(ModelInputs::of(inputs), outputs);
}

TensorMap Trainer::probeGradients(std::string_view name) {
    const FlushDenormals flush;
    m_parts->requireData();
    return m_stepper->prober().gradients(m_parts->model.registry.select({std::string(name)}, {}));
}

std::vector<ProbeNorms> Trainer::probe(const VariableSet& wanted) {
    const FlushDenormals flush;
    m_parts->requireData();
    return m_stepper->prober().measure(wanted);
}

std::int64_t Trainer::takePeakBytes() {
    Index floats = m_stepper->plannedFloats();
    for (Optimizer& optimizer : m_parts->optimizers) {
        for (const Moments& moments : optimizer.moments()) {
            floats += std::ssize(moments.values[0]) + std::ssize(moments.values[1]);
        }
    }
    return floats * Index{sizeof(float)} + static_cast<Index>(m_parts->model.registry.bytes()) +
           m_parts->cache.bytes();
}

namespace {

std::unique_ptr<Backend> trainerForOrder(BackendOrder order) {
    const bool restored = order.checkpoint != nullptr || order.experiment.training.fromCheckpoint;
    std::shared_ptr<const Data> data = dataFor(order);
    return std::make_unique<Trainer>(std::move(order.experiment), std::move(data), order.cpu,
                                     restored ? Trainer::Start::Restored : Trainer::Start::Fresh);
}

} // namespace

constinit const BackendMaker makeTrainer(trainerForOrder, migrateFormat1Data);

} // namespace thaw
