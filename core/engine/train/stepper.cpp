#include "core/engine/train/stepper.h"

#include "core/base/memory.h"
#include "core/base/text.h"
#include "core/engine/kernels/arrays.h"
#include "core/session/divergence.h"

#include <cmath>
#include <limits>

namespace thaw {

namespace {

/// Below this, a gradient of zero is no fault: what is left of the loss is rounding.
constexpr float kNegligibleLoss = 1e-9F;

bool finiteAsFloat(double number) {
    return std::abs(number) <= std::numeric_limits<float>::max();
}

/// Of the copies from which every pass but the last can be taken back.
double bytesToRevoke(const StepPlan& plan, const StepParts& parts) {
    double bytes = 0;
    for (const PassPlan& pass : std::span(plan.passes).first(plan.passes.size() - 1)) {
        const std::size_t copies = 1 + parts.optimizers[pass.objective].slotNames().size();
        for (const Variable* variable : pass.updated) {
            bytes +=
                static_cast<double>(variable->size()) * static_cast<double>(copies * sizeof(float));
        }
    }
    return bytes;
}

double rateOf(const StepParts& parts, int objective) {
    return parts.steering.objectives[objective].learningRate *
           parts.optimizers[objective].settings().shareAt(parts.stepsDone);
}

} // namespace

Stepper::Stepper(StepParts& parts)
    : m_parts(parts), m_prober(parts), m_squares(parts.model.variableCount()),
      m_zeroStreaks(parts.model.variableCount()), m_seconds(parts.model.graph.nodes.size()) {}

void Stepper::forgetPlans() {
    m_plans.clear();
    m_prober.forget();
}

void Stepper::restart(std::int64_t lastProbe) {
    forgetPlans();
    m_prober.setLastProbe(lastProbe);
    std::ranges::fill(m_zeroStreaks, 0);
    m_parts.cache.clear();
    m_open = false;
}

const std::vector<double>& Stepper::nodeSeconds() {
    m_timed = true;
    return m_seconds;
}

Index Stepper::plannedFloats() const {
    Index most = 0;
    for (const std::optional<StepPlan>& plan : m_plans) {
        most = std::max(most, plan ? plan->size : 0);
    }
    return most;
}

double Stepper::bytesToStart(const StepPlan& plan) const {
    double bytes = 0;
    for (const PassPlan& pass : plan.passes) {
        for (const Variable* variable : pass.updated) {
            bytes += m_parts.optimizers[pass.objective].bytesToStart(*variable);
        }
    }
    return bytes + std::max(0.0, bytesToRevoke(plan, m_parts) - m_rollback.bytes());
}

void Stepper::requireBatchStatistics() const {
    const Graph& graph = m_parts.model.graph;
    for (const Node& node : graph.nodes) {
        const Signature& signature = node.signature;
        if (!signature.batchStatistics || m_parts.routing.whollyFrozen(signature)) {
            continue;
        }
        if (const Port& input = graph.nodes[node.inputs.front()].signature.output;
            input.size() == input.shape[1] && input.batched) {
            fail(graph.layers[node.origin].place,
                 "a batch norm cannot train on one number a channel, which it would turn into 0, "
                 "and its input has the shape {}; use a \"batch_size\" above 1, freeze this layer, "
                 "or use layer_norm",
                 shapeText(input.shape));
        }
    }
}

void Stepper::requireRoomToStart(bool fresh) {
    // A run begins only with room to spare for what saving, resuming and exporting it add.
    constexpr double kSpareBytes = 32 << 20;
    double bytes = m_parts.model.registry.bytes();
    if (m_parts.data->loaded()) {
        // A model may fit only with what its schedule freezes from the start.
        const Steering before = m_parts.steering;
        for (const ScheduleEntry& entry : m_parts.experiment.schedule) {
            if (entry.at == 0) {
                m_parts.steer(
                    apply(m_parts.steering, m_parts.model.outline, entry.command, entry.place));
            }
        }
        if (fresh) {
            requireBatchStatistics();
        }
        m_parts.cache.refresh(m_parts.routing);
        const StepPlan plan = m_parts.planner.step(m_parts.steering.rotation.nextTurn());
        m_parts.steer(before);
        bytes += bytesToStart(plan) + static_cast<double>(plan.size) * sizeof(float);
        for (const Node& node : m_parts.model.graph.nodes) {
            bytes += node.signature.ownFloats * sizeof(float);
        }
    }
    requireMemory(bytes + (fresh ? std::min(bytes, kSpareBytes) : 0),
                  m_parts.experiment.model.place,
                  fmt::format("the model, at a batch size of {},", m_parts.model.graph.batchSize));
}

StepPlan& Stepper::currentPlan() {
    const Rotation& rotation = m_parts.steering.rotation;
    if (m_plans.empty()) {
        m_parts.requireData();
        requireBatchStatistics();
        m_parts.cache.refresh(m_parts.routing);
        m_parts.row.noticeFlags(m_parts.steering.frozen);
        m_plans.resize(rotation.turns().members.size() + 1);
    }
    std::optional<StepPlan>& plan = m_plans[rotation.nextTurn() + 1];
    if (!plan) {
        StepPlan made = m_parts.planner.step(rotation.nextTurn());
        requireMemory(bytesToStart(made), m_parts.experiment.model.place,
                      "the optimizer state of the layers that now train");
        plan = std::move(made);
        if (plan->turn < 0) {
            m_parts.arena.trim(plan->size);
        }
    }
    return *plan;
}

void Stepper::open(const StepPlan& plan) {
    if (std::exchange(m_open, true)) {
        return;
    }
    m_hasLosses = false;
    m_probeBefore = m_prober.lastProbe();
    m_rollback.start();
    m_parts.row.start();
    m_prober.probeIfDue(plan);
    if (m_timed) {
        constexpr double kMemory = 0.9;
        std::ranges::for_each(m_seconds, [](double& seconds) { seconds *= kMemory; });
    }
}

void Stepper::abandon() {
    if (std::exchange(m_open, false)) {
        m_rollback.undo();
        m_prober.setLastProbe(m_probeBefore);
    }
}

void Stepper::finishStep() {
    if (!m_open || !m_hasLosses) {
        const FlushDenormals flush;
        StepPlan& plan = currentPlan();
        open(plan);
        requireLosses(plan, nullptr);
    }
    m_parts.row.setEpoch(m_parts.stepsDone + 1);
    constexpr std::int64_t kWeighEvery = 17; // A prime, so that no rotation hides a member.
    if (m_parts.stepsDone % kWeighEvery == 0) {
        m_parts.row.setWeights([this](int index) {
            const Variable& variable = m_parts.model.registry.variables()[index];
            return arrays::sumOfSquares(m_parts.cpu, variable.data(), variable.size());
        });
    }
    m_parts.row.finish();
    m_parts.steering.rotation.advance();
    ++m_parts.stepsDone;
    m_open = false;
    m_timed = false;
}

Plan& Stepper::runPass(PassPlan& pass, bool first) {
    for (Variable* statistic : pass.moved) {
        m_rollback.save(*statistic);
    }
    m_parts.feed.moveTo(m_parts.stepsDone);
    Plan& plan =
        pass.shortened && m_parts.feed.canFeed(*pass.shortened) ? *pass.shortened : pass.whole;
    const Plan::Run run = m_parts.trainingRun(pass.objective, plan.size());
    m_timed ? plan.runTimed(run, m_seconds) : plan.run(run);
    if (first && !std::exchange(m_hasLosses, true)) {
        const std::vector<GraphLoss>& losses = m_parts.model.graph.losses;
        for (int loss = 0; loss < std::ssize(losses); ++loss) {
            m_parts.row.setLoss(loss, plan.result(losses[loss].node));
        }
    }
    double total = 0;
    m_perfectFit = true;
    for (const int loss : pass.losses) {
        const float value = *plan.result(m_parts.model.graph.losses[loss].node);
        total += run.lossWeights[loss] * value;
        m_perfectFit = m_perfectFit && std::abs(value) < kNegligibleLoss;
    }
    if (!finiteAsFloat(total)) {
        diverge(pass);
    }
    if (pass.objective >= 0) {
        m_parts.row.setObjective(pass.objective, total);
        m_parts.row.setRate(pass.objective, rateOf(m_parts, pass.objective));
    }
    return plan;
}

template <typename GradientOf>
bool Stepper::update(const PassPlan& pass, bool revocable, const GradientOf& gradientOf) {
    if (pass.updated.empty()) {
        return true;
    }
    Cpu& cpu = m_parts.cpu;
    double total = 0;
    for (const Variable* variable : pass.updated) {
        if (const float* gradient = gradientOf(*variable)) {
            total += m_squares[variable->index] =
                arrays::sumOfSquares(cpu, gradient, variable->size());
        }
    }
    if (!std::isfinite(total)) {
        return false;
    }
    Optimizer& optimizer = m_parts.optimizers[pass.objective];
    const float clip = optimizer.clipFactor(total);
    const double rate = rateOf(m_parts, pass.objective);
    for (const Variable* variable : pass.updated) {
        if (const float* gradient = gradientOf(*variable);
            gradient != nullptr &&
            !optimizer.staysFinite(cpu, *variable, gradient, m_squares[variable->index],
                                   rate * m_parts.steering.rateScales[variable->index], clip)) {
            overflow(pass, *variable);
        }
    }
    for (Variable* variable : pass.updated) {
        const float* gradient = gradientOf(*variable);
        if (gradient == nullptr) {
            continue;
        }
        const int index = variable->index;
        if (revocable) {
            m_rollback.save(*variable, &optimizer.moments()[index]);
        }
        optimizer.update(cpu, *variable, gradient, rate * m_parts.steering.rateScales[index], clip);
        m_parts.row.addUpdate(pass.objective, index, m_squares[index]);
        m_zeroStreaks[index] =
            m_squares[index] == 0 && !m_perfectFit ? m_zeroStreaks[index] + 1 : 0;
    }
    return true;
}

void Stepper::step() {
    const FlushDenormals flush;
    abandon();
    StepPlan& plan = currentPlan();
    try {
        open(plan);
        for (PassPlan& pass : plan.passes) {
            const Plan& done = runPass(pass, &pass == &plan.passes.front());
            if (!update(pass, &pass != &plan.passes.back(),
                        [&](const Variable& variable) { return done.gradient(variable.index); })) {
                diverge(pass);
            }
        }
    } catch (...) {
        abandon();
        throw;
    }
    finishStep();
}

void Stepper::diverge(PassPlan& pass) {
    // The pass is run again with every buffer checked, before earlier updates are taken back.
    const Graph& graph = m_parts.model.graph;
    const std::vector<int> losses = m_parts.model.lossNodes(pass.losses);
    const auto found = pass.whole.runChecked(m_parts.trainingRun(pass.objective, pass.whole.size()),
                                             graph.ancestors(losses));
    const std::string& objective = m_parts.model.outline.objectives[pass.objective].name;
    std::string culprit = objective;
    std::string cause = "the weighted sum of its losses is too large for a float";
    if (found) {
        const Node& node = graph.nodes[found->node];
        culprit = node.kind == Node::Kind::Layer ? graph.layers[node.origin].name : node.name;
        cause = fmt::format("the first numbers that are not finite are in the {} of {}",
                            found->backward ? "gradient" : "value", graph.describe(found->node));
    }
    abandon();
    throw Divergence(fmt::format("objective \"{}\" diverged in step {}: {}", objective,
                                 grouped(m_parts.stepsDone + 1), cause),
                     culprit);
}

void Stepper::overflow(const PassPlan& pass, const Variable& variable) {
    const Outline& outline = m_parts.model.outline;
    abandon();
    throw Divergence(fmt::format("objective \"{}\" diverged in step {}: updating \"{}\" would give "
                                 "numbers that are not finite; lower the learning_rate",
                                 outline.objectives[pass.objective].name,
                                 grouped(m_parts.stepsDone + 1), variable.name),
                     outline.layers[std::max(outline.variables[variable.index].layer, 0)].name);
}

void Stepper::requireLosses(StepPlan& plan, const PassPlan* next) {
    if (!m_hasLosses && next != &plan.passes.front()) {
        PassPlan pass = m_parts.planner.lossesOnly();
        runPass(pass, true);
    }
}

PassPlan* Stepper::passOf(int objective) {
    StepPlan& plan = currentPlan();
    open(plan);
    const auto found = std::ranges::find(plan.passes, objective, &PassPlan::objective);
    return found == plan.passes.end() ? nullptr : &*found;
}

TensorMap Stepper::gradients(std::string_view name) {
    const int objective = m_parts.model.outline.objectiveNamed(std::string(name));
    const FlushDenormals flush;
    TensorMap gradients;
    PassPlan* pass = passOf(objective);
    if (pass == nullptr) {
        return gradients;
    }
    requireLosses(currentPlan(), pass);
    const Plan& done = runPass(*pass, !m_hasLosses);
    for (const Variable* variable : pass->updated) {
        const float* gradient = done.gradient(variable->index);
        if (!std::isfinite(arrays::sumOfSquares(m_parts.cpu, gradient, variable->size()))) {
            diverge(*pass);
        }
        gradients[variable->name] = {variable->shape,
                                     Floats(gradient, gradient + variable->size())};
    }
    return gradients;
}

void Stepper::applyGradients(std::string_view ofObjective, const TensorMap& gradients) {
    const int objective = m_parts.model.outline.objectiveNamed(std::string(ofObjective));
    const FlushDenormals flush;
    const PassPlan* pass = passOf(objective);
    const Place place{.within = fmt::format("objective \"{}\"",
                                            m_parts.model.outline.objectives[objective].name)};
    const auto& byName = m_parts.model.registry.byName();
    for (const auto& [name, gradient] : gradients) {
        const auto found = byName.find(name);
        if (pass == nullptr || found == byName.end() || found->second->name != name ||
            std::ranges::count(pass->updated, found->second) == 0) {
            fail(place, "\"{}\" is not among the variables that it updates in this step", name);
        }
        if (gradient.shape != found->second->shape || gradient.size() != found->second->size()) {
            fail(place, "the gradient of \"{}\" must have the shape {}, found {} with {} numbers",
                 name, shapeText(found->second->shape), shapeText(gradient.shape), gradient.size());
        }
    }
    const auto gradientOf = [&](const Variable& variable) {
        const auto found = gradients.find(variable.name);
        return found == gradients.end() ? nullptr : found->second.data();
    };
    if (pass != nullptr) {
        requireLosses(currentPlan(), nullptr);
        if (!update(*pass, true, gradientOf)) {
            fail(place, "the gradients given are not all finite");
        }
    }
}

} // namespace thaw
