#include "core/engine/train/status_meter.h"

#include "core/base/memory.h"
#include "core/base/text.h"
#include "core/engine/kernels/arrays.h"

#include <cmath>

namespace thaw {

namespace {

std::vector<float> timeShares(const StepParts& parts, const std::vector<double>& seconds) {
    const Graph& graph = parts.model.graph;
    double total = 0;
    std::vector<double> byLayer(graph.layers.size());
    for (std::size_t node = 0; node < seconds.size(); ++node) {
        total += seconds[node];
        if (graph.nodes[node].kind == Node::Kind::Layer) {
            byLayer[graph.nodes[node].origin] += seconds[node];
        }
    }
    std::vector<float> shares;
    for (const double own : byLayer) {
        shares.push_back(total > 0 ? static_cast<float>(own / total) : 0);
    }
    return shares;
}

} // namespace

void StatusMeter::measure(StepParts& parts) {
    Cpu& cpu = parts.cpu;
    const bool stepped = std::exchange(m_step, parts.stepsDone) != parts.stepsDone;
    m_seen.resize(parts.model.variableCount());
    for (const Variable& variable : parts.model.registry.variables()) {
        Seen& seen = m_seen[variable.index];
        const Index size = variable.size();
        if (std::exchange(seen.version, variable.version()) == variable.version()) {
            seen.moved = stepped ? 0 : seen.moved;
            continue;
        }
        if (!seen.values.empty()) {
            arrays::combine(cpu, Arithmetic::Subtract, seen.values.data(), variable.data(),
                            seen.values.data(), size);
            seen.moved =
                static_cast<float>(std::sqrt(arrays::sumOfSquares(cpu, seen.values.data(), size)));
        }
        seen.values.assign(variable.data(), variable.data() + size);
        seen.length =
            static_cast<float>(std::sqrt(arrays::sumOfSquares(cpu, variable.data(), size)));
    }
}

std::vector<Finding> findingsOf(const StepParts& parts, const Stepper& stepper,
                                const Diagnosis& diagnosis) {
    std::vector<Finding> findings = diagnosis.findings(stepper.zeroStreaks());
    for (std::size_t i = 0; i < parts.optimizers.size(); ++i) {
        const Steering::Objective& objective = parts.steering.objectives[i];
        const std::string name = parts.model.outline.objectives[i].name;
        const std::int64_t decay = parts.optimizers[i].settings().cosineSteps;
        if (objective.enabled && decay > 0 && parts.stepsDone > decay) {
            findings.push_back(
                {Finding::Kind::NoRate,
                 fmt::format("The rate of objective \"{}\" has been 0 since step {}, where its "
                             "cosine_steps ended. Steps go on, but nothing is updated by it. To "
                             "learn more, "
                             "go on from a checkpoint with a larger cosine_steps.",
                             name, grouped(decay))});
        } else if (objective.enabled && objective.learningRate == 0) {
            findings.push_back({Finding::Kind::NoRate,
                                fmt::format("The rate of objective \"{}\" is 0. Steps go on, but "
                                            "nothing is updated by it.",
                                            name)});
        }
    }
    return findings;
}

Status StatusMeter::read(StepParts& parts, Stepper& stepper, bool movement) {
    // The copy of the weights must leave room for the training itself.
    movement =
        movement && (!m_seen.empty() || 2 * parts.model.registry.bytes() < availableMemory());
    if (movement) {
        measure(parts);
    }
    const Diagnosis diagnosis(parts.model, parts.routing);
    Status status{.stepsDone = parts.stepsDone,
                  .steering = parts.steering,
                  .timeShares = timeShares(parts, stepper.nodeSeconds()),
                  .cuts = diagnosis.cuts(),
                  .findings = findingsOf(parts, stepper, diagnosis),
                  .cacheBytes = parts.cache.bytes(),
                  .movementMeasured = movement};
    const auto variables = static_cast<int>(parts.model.variableCount());
    for (int variable = 0; variable < variables; ++variable) {
        const Role role = diagnosis.role(variable);
        status.variables.push_back(
            {role, parts.row.gradientNorm(variable),
             role == Role::Training ? std::nullopt : stepper.prober().norm(variable),
             movement ? m_seen[variable].moved : 0, movement ? m_seen[variable].length : 0,
             stepper.prober().stepOfNorm(variable)});
    }
    for (int loss = 0; loss < std::ssize(parts.steering.lossWeights); ++loss) {
        Status::Loss& one = status.losses.emplace_back(Status::Loss{parts.row.loss(loss)});
        for (int variable = 0; variable < variables; ++variable) {
            if (parts.routing.reachOfLoss(loss)[variable]) {
                one.reaches.push_back(variable);
            }
        }
    }
    for (int objective = 0; objective < std::ssize(parts.optimizers); ++objective) {
        status.flows.push_back(diagnosis.flow(objective));
    }
    return status;
}

} // namespace thaw
