#include "core/engine/train/status_meter.h"

#include "core/engine/kernels/arrays.h"
#include "core/engine/train/diagnosis.h"

#include <cmath>

namespace thaw {

namespace {

std::vector<Status::Layer> layerStatus(const StepParts& parts, const std::vector<double>& seconds) {
    const Graph& graph = parts.model.graph;
    double total = 0;
    std::vector<double> byLayer(graph.layers.size());
    for (std::size_t node = 0; node < seconds.size(); ++node) {
        total += seconds[node];
        if (graph.nodes[node].kind == Node::Kind::Layer) {
            byLayer[graph.nodes[node].origin] += seconds[node];
        }
    }
    std::vector<Status::Layer> layers;
    for (int layer = 0; layer < std::ssize(byLayer); ++layer) {
        layers.push_back({parts.steering.straightThrough(layer),
                          total > 0 ? static_cast<float>(byLayer[layer] / total) : 0});
    }
    return layers;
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

Status StatusMeter::read(StepParts& parts, Stepper& stepper) {
    measure(parts);
    const Steering& steering = parts.steering;
    const Diagnosis diagnosis(parts.model, steering);
    Status status{.stepsDone = parts.stepsDone,
                  .layers = layerStatus(parts, stepper.nodeSeconds()),
                  .rotation = steering.rotation().command(),
                  .turn = steering.rotation().nextTurn(),
                  .cuts = diagnosis.cuts(),
                  .findings = diagnosis.findings(stepper.zeroStreaks()),
                  .cacheBytes = parts.cache.bytes()};
    for (const Variable& variable : parts.model.registry.variables()) {
        const Role role = diagnosis.role(variable);
        const Seen& seen = m_seen[variable.index];
        status.variables.push_back(
            {variable.frozen, role, variable.rateScale, parts.row.gradientNorm(variable.index),
             role == Role::Training ? std::nullopt : stepper.prober().norm(variable.index),
             seen.moved, seen.length});
    }
    for (int loss = 0; loss < std::ssize(steering.lossWeights()); ++loss) {
        Status::Loss& one = status.losses.emplace_back(Status::Loss{
            steering.lossEnabled(loss), steering.lossWeights()[loss], parts.row.loss(loss)});
        for (int variable = 0; variable < std::ssize(m_seen); ++variable) {
            if (steering.reachOfLoss(loss)[variable]) {
                one.reaches.push_back(variable);
            }
        }
    }
    for (int objective = 0; objective < std::ssize(steering.objectives()); ++objective) {
        const Steering::Objective& settings = steering.objectives()[objective];
        status.objectives.push_back({settings.enabled, settings.trains, settings.learningRate,
                                     settings.listed, diagnosis.flow(objective)});
    }
    return status;
}

} // namespace thaw
