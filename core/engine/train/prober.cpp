#include "core/engine/train/prober.h"

#include "core/base/memory.h"
#include "core/engine/kernels/arrays.h"

#include <cmath>
#include <limits>

namespace thaw {

namespace {

/// Probes are given half of the 5% of the time that they may take, as the costs are estimates.
constexpr double kProbeShare = 0.025;

} // namespace

Prober::Prober(StepParts& parts)
    : m_parts(parts), m_squares(parts.model.variableCount(), -1), m_steps(m_squares.size()) {
    constexpr double kPlanningCost = 100'000; // Of a node.
    for (const Node& node : parts.model.graph.nodes) {
        m_cost += 3 * node.cost() + kPlanningCost;
    }
    forget();
}

void Prober::forget() {
    m_nextLook = m_parts.experiment.training.probes ? 0 : std::numeric_limits<std::int64_t>::max();
}

void Prober::setLastProbe(std::int64_t stepsDone) {
    m_lastProbe = stepsDone;
    std::ranges::fill(m_squares, -1);
    forget();
}

std::optional<float> Prober::norm(int variable) const {
    const double squares = m_squares[variable];
    return squares >= 0 ? std::optional(static_cast<float>(std::sqrt(squares))) : std::nullopt;
}

std::int64_t Prober::interval(const StepPlan& plan) const {
    const Outline& outline = m_parts.model.outline;
    const bool seenAll = m_parts.stepsDone >= outline.examples / outline.batchSize;
    const double stepCost = std::max(seenAll ? plan.costOfRest : plan.cost, 1.0);
    const double probeCost = m_cost * static_cast<double>(plan.passes.size());
    const auto cheap =
        static_cast<std::int64_t>(std::min(probeCost / stepCost / kProbeShare, 1e15)) + 1;
    // Where steps cost next to nothing that would leave one probe a run. These others grow rarer.
    return std::min(cheap, std::max<std::int64_t>(32, m_lastProbe / 2));
}

bool Prober::due(const StepPlan& plan) const {
    if (m_lastProbe < 0) {
        return true;
    }
    const std::int64_t elapsed = m_parts.stepsDone - m_lastProbe;
    const Rotation& rotation = m_parts.steering.rotation;
    const std::int64_t turn = rotation.turns().every;
    const std::int64_t members = rotation.activeMembers();
    // Under a rotation each probe comes one turn later in the round, so that all members get
    // theirs.
    const bool inPlace =
        members < 2 || elapsed < turn || (elapsed % turn == 0 && elapsed / turn % members == 1);
    return inPlace && elapsed >= interval(plan);
}

template <typename Use>
void Prober::run(const VariableSet& wanted, Use use) {
    const Steering& steering = m_parts.steering;
    const Index before = m_parts.arena.size();
    for (int objective = 0; objective < std::ssize(steering.objectives); ++objective) {
        const Steering::Objective& settings = steering.objectives[objective];
        VariableSet own = m_parts.routing.reachOfObjective(objective);
        for (int variable = 0; variable < std::ssize(own); ++variable) {
            // One that no objective lists is shown what any would teach it.
            own[variable] = own[variable] && wanted[variable] && settings.enabled &&
                            (settings.listed[variable] || !steering.listedAnywhere(variable));
        }
        if (!anyIn(own)) {
            continue;
        }
        Plan plan = m_parts.planner.probe(objective, own);
        if (plan.size() > m_parts.arena.size() &&
            static_cast<double>(plan.size()) * sizeof(float) > availableMemory() / 2) {
            continue; // A model may fit only while it is frozen.
        }
        plan.run(m_parts.trainingRun(objective, plan.size()));
        for (const Variable& variable : m_parts.model.registry.variables()) {
            if (own[variable.index]) {
                use(variable, plan.gradient(variable.index));
            }
        }
    }
    m_parts.arena.trim(before);
}

bool Prober::look(const StepPlan& plan) {
    const Steering& steering = m_parts.steering;
    const std::int64_t now = m_parts.stepsDone;
    const bool rotates = !steering.rotation.turns().members.empty();
    if (!due(plan)) {
        // The interval can only grow before the next command, but for a change of turn.
        m_nextLook = rotates ? now + 1 : m_lastProbe + interval(plan);
        return false;
    }
    VariableSet held(m_squares.size());
    for (const Variable& variable : m_parts.model.registry.variables()) {
        held[variable.index] =
            steering.held(variable.index, plan.turn) || !steering.listedAnywhere(variable.index);
    }
    if (!anyIn(held)) {
        m_nextLook = rotates ? now + 1 : std::numeric_limits<std::int64_t>::max();
        return false;
    }
    m_parts.row.setProbe(probeNow(held));
    assignTo(m_steps, held, now + 1);
    m_lastProbe = now;
    return true;
}

std::vector<double> Prober::probeNow(const VariableSet& wanted) {
    std::vector<double> squares(wanted.size(), -1);
    run(wanted, [&](const Variable& variable, const float* gradient) {
        double& sum = squares[variable.index];
        sum = std::max(sum, 0.0) + arrays::sumOfSquares(m_parts.cpu, gradient, variable.size());
    });
    for (std::size_t variable = 0; variable < wanted.size(); ++variable) {
        m_squares[variable] = wanted[variable] ? squares[variable] : m_squares[variable];
    }
    return squares;
}

std::vector<ProbeNorms> Prober::measure(const VariableSet& wanted) {
    const std::vector<double> squares = probeNow(wanted);
    assignTo(m_steps, wanted, m_parts.stepsDone);
    std::vector<ProbeNorms> norms(squares.size());
    for (const Variable& variable : m_parts.model.registry.variables()) {
        if (squares[variable.index] >= 0) {
            const double own = arrays::sumOfSquares(m_parts.cpu, variable.data(), variable.size());
            norms[variable.index] = {static_cast<float>(std::sqrt(squares[variable.index])),
                                     static_cast<float>(std::sqrt(own))};
        }
    }
    return norms;
}

TensorMap Prober::gradients(const VariableSet& wanted) {
    TensorMap sums;
    run(wanted, [&](const Variable& variable, const float* gradient) {
        Tensor& sum = sums.try_emplace(variable.name, Tensor::zeros(variable.shape)).first->second;
        arrays::combine(m_parts.cpu, Arithmetic::Add, sum.data(), gradient, sum.data(), sum.size());
    });
    return sums;
}

} // namespace thaw
