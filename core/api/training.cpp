#include "core/api/thaw/thaw.h"
#include "core/engine/train/trainer.h"
#include "core/session/stored_run.h"

#include <algorithm>
#include <cmath>

namespace thaw {

namespace {

/// Lets only the public exceptions out.
template <typename Action>
auto translated(Action action) {
    try {
        return action();
    } catch (const Divergence& divergence) {
        throw Diverged(divergence.what());
    } catch (const Error& error) {
        throw Failure(error.what());
    }
}

Sequencer sequencerOfFile(const std::filesystem::path& file, const TrainingOptions& options) {
    if (options.threads < 0 || options.threads > kMostThreads) {
        fail({}, "threads must be from 0 to {}, found {}", kMostThreads, options.threads);
    }
    const CpuSettings cpu{options.threads, options.kernels};
    if (kindOfPath(file) != PathKind::Checkpoint) {
        return Sequencer::start(makeTrainer, loadExperiment(file, options.overrides), {cpu});
    }
    if (!options.overrides.empty()) {
        fail({file.string()}, "overrides are for an experiment file, and not a checkpoint");
    }
    StoredRun stored(makeTrainer, file, {cpu});
    stored.requireTrainable();
    return stored.sequencerAt(stored.newest(), StoredRun::Use::Step);
}

template <typename Items, typename Name>
Names namesOfAll(const Items& items, Name name) {
    Names names;
    std::ranges::transform(items, std::back_inserter(names), std::identity(), name);
    return names;
}

Numbers numbersOf(const Tensor& tensor) {
    return {tensor.shape, {tensor.values.begin(), tensor.values.end()}};
}

} // namespace

struct Training::Parts {
    Sequencer sequencer;
    Names metricNames;
    bool halfDone = false;

    Trainer& trainer() { return static_cast<Trainer&>(sequencer.backend()); }

    /// Does a part of a step. A divergence takes the whole step back.
    template <typename Action>
    void half(Action action) {
        sequencer.beforeStep();
        try {
            action(trainer());
        } catch (const Divergence&) {
            halfDone = false;
            throw;
        }
        halfDone = true;
    }

    void requireValidated() {
        if (const Names warnings = sequencer.takeWarnings(); !warnings.empty()) {
            fail({}, "{}", warnings.front());
        }
    }

    void requireWholeStep() const {
        if (halfDone) {
            fail({}, "a step is half done: call finishStep first");
        }
    }
};

Training::Training(const std::filesystem::path& file, const TrainingOptions& options)
    : m_parts(std::make_unique<Parts>(
          Parts{translated([&] { return sequencerOfFile(file, options); })})) {
    m_parts->metricNames = namesOfAll(m_parts->sequencer.backend().columns(), &Column::heading);
}

Training::Training(Training&& other) noexcept = default;
Training& Training::operator=(Training&& other) noexcept = default;
Training::~Training() = default;

std::int64_t Training::stepsDone() const {
    return m_parts->sequencer.stepsDone();
}

bool Training::finished() const {
    return m_parts->sequencer.finished();
}

void Training::step() {
    translated([&] {
        m_parts->requireWholeStep();
        m_parts->sequencer.step();
        m_parts->requireValidated();
    });
}

void Training::send(const std::string& command) {
    translated([&] {
        m_parts->requireWholeStep();
        m_parts->sequencer.give(Command::parse(command));
    });
}

Names Training::variableNames() const {
    return namesOfAll(m_parts->sequencer.backend().outline().variables, &Outline::Variable::name);
}

Numbers Training::variable(const std::string& name) const {
    const TensorMap selected =
        translated([&] { return m_parts->sequencer.backend().weights(name); });
    const auto found = selected.find(name);
    if (found == selected.end()) {
        throw Failure(
            fmt::format("unknown variable \"{}\"{}", name, didYouMean(name, variableNames())));
    }
    return numbersOf(found->second);
}

Names Training::metricNames() const {
    return m_parts->metricNames;
}

std::optional<float> Training::metric(const std::string& name) const {
    const Names& names = m_parts->metricNames;
    const auto found = std::ranges::find(names, name);
    if (found == names.end()) {
        throw Failure(fmt::format("unknown metric \"{}\"{}", name, didYouMean(name, names)));
    }
    const float value =
        m_parts->sequencer.backend().row()[static_cast<std::size_t>(found - names.begin())];
    return std::isnan(value) ? std::nullopt : std::optional(value);
}

void Training::validate() {
    translated([&] {
        m_parts->requireWholeStep();
        if (!m_parts->sequencer.backend().canValidate()) {
            fail({}, "the experiment has no validation examples");
        }
        m_parts->trainer().validate();
    });
}

Names Training::objectiveNames() const {
    return namesOfAll(m_parts->sequencer.backend().outline().objectives, &Outline::Objective::name);
}

Gradients Training::gradients(const std::string& objective) {
    return translated([&] {
        Gradients result;
        m_parts->half([&](Trainer& trainer) {
            for (const auto& [name, tensor] : trainer.stepper().gradients(objective)) {
                result[name] = numbersOf(tensor);
            }
        });
        return result;
    });
}

void Training::applyGradients(const Gradients& gradients, const std::string& objective) {
    translated([&] {
        TensorMap tensors;
        for (const auto& [name, numbers] : gradients) {
            if (elementCount(numbers.shape) != std::ssize(numbers.values)) {
                fail({}, "the gradient of \"{}\" has the shape {}, and {} values", name,
                     shapeText(numbers.shape), numbers.values.size());
            }
            tensors[name] = {numbers.shape, {numbers.values.begin(), numbers.values.end()}};
        }
        m_parts->half(
            [&](Trainer& trainer) { trainer.stepper().applyGradients(objective, tensors); });
    });
}

void Training::finishStep() {
    translated([&] {
        if (!std::exchange(m_parts->halfDone, false)) {
            m_parts->sequencer.beforeStep();
        }
        m_parts->trainer().stepper().finishStep();
        m_parts->sequencer.afterStep();
        m_parts->requireValidated();
    });
}

void Training::saveWeights(const std::filesystem::path& file) const {
    translated([&] { m_parts->sequencer.writeWeights(file); });
}

void Training::saveCheckpoint(const std::filesystem::path& file) const {
    translated([&] {
        m_parts->requireWholeStep();
        writeCheckpoint(file, m_parts->sequencer.checkpoint());
    });
}

} // namespace thaw
