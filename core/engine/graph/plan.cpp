#include "core/engine/graph/plan.h"

#include "core/engine/kernels/arrays.h"

#include <chrono>
#include <cmath>

namespace thaw {

void Plan::run(const Run& run) {
    bind(run);
    for (Operation& operation : m_operations) {
        perform(operation, run);
    }
}

void Plan::runTimed(const Run& run, std::span<double> seconds) {
    using Clock = std::chrono::steady_clock;
    bind(run);
    Clock::time_point before = Clock::now();
    for (Operation& operation : m_operations) {
        perform(operation, run);
        const Clock::time_point after = Clock::now();
        seconds[operation.node] += std::chrono::duration<double>(after - before).count();
        before = after;
    }
}

std::optional<NonFinite> Plan::runChecked(const Run& run, const NodeSet& suspects) {
    bind(run);
    for (Operation& operation : m_operations) {
        perform(operation, run, false);
        if (suspects[operation.node] && !wroteFinite(operation, *run.settings.cpu)) {
            return NonFinite{operation.node, operation.kind > Operation::Kind::Joined};
        }
    }
    return std::nullopt;
}

void Plan::bind(const Run& run) {
    run.settings.cpu->useBfloat16(run.settings.bfloat16);
    if (run.memory == m_memory) {
        return;
    }
    m_memory = run.memory;
    std::ranges::transform(m_slotOffsets, m_slots.begin(),
                           [&](Index offset) { return offset < 0 ? nullptr : m_memory + offset; });
}

void Plan::perform(Operation& operation, const Run& run, bool joins) {
    Pass& pass = operation.pass;
    pass.settings = &run.settings;
    float* const* buffers = pass.buffers;
    switch (operation.kind) {
    case Operation::Kind::Load:
        return run.feed->load(operation.node, buffers[0]);
    case Operation::Kind::Offer:
        return run.feed->offer(operation.node, buffers[0]);
    case Operation::Kind::Forward:
        pass.finish = {};
        for (Operation& next : std::span(&operation + 1, joins ? operation.joined : 0)) {
            next.pass.settings = &run.settings;
            next.layer->join(next.pass, pass.finish);
        }
        return operation.layer->forward(pass);
    case Operation::Kind::Joined:
        return joins ? void() : operation.layer->forward(pass);
    case Operation::Kind::Seed:
        *buffers[0] = static_cast<float>(run.lossWeights[m_graph->nodes[operation.node].origin]);
        return;
    case Operation::Kind::Backward:
        return operation.layer->backward(pass);
    case Operation::Kind::Add:
        return arrays::combine(pass.cpu(), Arithmetic::Add, buffers[0], buffers[1], buffers[0],
                               operation.numbers);
    }
}

bool Plan::wroteFinite(const Operation& operation, Cpu& cpu) const {
    const Node& node = m_graph->nodes[operation.node];
    const Pass& pass = operation.pass;
    const auto finite = [&](const float* values, Index count) {
        return values == nullptr || std::isfinite(arrays::sumOfSquares(cpu, values, count));
    };
    switch (operation.kind) {
    case Operation::Kind::Load:
    case Operation::Kind::Forward:
    case Operation::Kind::Joined:
        return finite(pass.output(), node.signature.output.size());
    case Operation::Kind::Add:
        return finite(pass.output(), operation.numbers);
    case Operation::Kind::Backward:
        break;
    default:
        return true;
    }
    bool all = true;
    for (int i = 0; i < pass.inputCount; ++i) {
        all = all &&
              finite(pass.inputGradient(i), m_graph->nodes[node.inputs[i]].signature.output.size());
    }
    for (int i = 0; i < std::ssize(node.signature.variables); ++i) {
        all = all && finite(pass.variableGradient(i), node.signature.variables[i]->size());
    }
    return all;
}

} // namespace thaw
