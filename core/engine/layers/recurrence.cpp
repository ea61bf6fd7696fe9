#include "core/engine/layers/recurrence.h"

namespace thaw {

Index Recurrence::Sizes::gates() const {
    if (kind == Cell::Kind::Gru) {
        return 3 * units;
    }
    return kind == Cell::Kind::Lstm ? 4 * units : units;
}

Index Recurrence::Sizes::kept() const {
    return elementCount({rows(), gates() + 2 * units});
}

Index Recurrence::Sizes::backwardScratch() const {
    return elementCount({rows(), gates(), kind == Cell::Kind::Gru ? 2 : 1}) + 2 * batch * units;
}

Recurrence::Recurrence(const Sizes& sizes, Linear input, Linear state, bool reversed)
    : m_sizes(sizes), m_input(std::move(input)), m_state(std::move(state)), m_reversed(reversed) {}

double Recurrence::cost() const {
    return m_input.cost(m_sizes.rows()) + costOfExample() * static_cast<double>(m_sizes.batch);
}

double Recurrence::costOfExample() const {
    return m_state.cost(m_sizes.steps) + kFunctionCost * static_cast<double>(m_sizes.steps) *
                                             static_cast<double>(m_sizes.gates());
}

Cell Recurrence::cellAt(float* kept, Index example, Index step) const {
    const Index units = m_sizes.units;
    const Index row = rowOf(example, step);
    float* extras = previousStates(kept) + m_sizes.rows() * units;
    return {m_sizes.kind,
            units,
            kept + row * m_sizes.gates(),
            previousStates(kept) + row * units,
            extras + row * units,
            step > 0 ? extras + rowOf(example, step - 1) * units : nullptr};
}

void Recurrence::forward(Cpu& cpu, const float* x, float* y, float* kept, float* scratch) {
    const Index units = m_sizes.units;
    const Index gates = m_sizes.gates();
    float* previous = previousStates(kept);
    m_input.forward(cpu, x, m_sizes.rows(), kept);
    const Product shared = m_state.packedForward(cpu);
    cpu.split(m_sizes.batch, costOfExample(), [&](Part part) {
        Product product = shared;
        product.rows = part.size();
        product.a.rowStep = m_sizes.steps * units;
        product.c = scratch + part.begin * gates;
        for (Index example = part.begin; example < part.end; ++example) {
            std::fill_n(previous + rowOf(example, 0) * units, units, 0.0F);
        }
        for (Index step = 0; step < m_sizes.steps; ++step) {
            product.a.data = previous + rowOf(part.begin, step) * units;
            product.depth = step > 0 ? units : 0;
            multiplyInPart(cpu, part.number, product);
            for (Index example = part.begin; example < part.end; ++example) {
                float* state = y + rowOf(example, step) * m_sizes.width;
                cpu.kernels().cell(cellAt(kept, example, step), scratch + example * gates, state);
                if (step + 1 < m_sizes.steps) {
                    std::copy_n(state, units, previous + rowOf(example, step + 1) * units);
                }
            }
        }
    });
}

void Recurrence::backward(Cpu& cpu, const float* x, const float* dy, bool lastOnly, float* kept,
                          float* scratch, const Gradients& gradients) {
    const Index units = m_sizes.units;
    const Index gates = m_sizes.gates();
    const Index rows = m_sizes.rows();
    float* inputGates = scratch;
    float* stateGates = m_sizes.kind == Cell::Kind::Gru ? inputGates + rows * gates : inputGates;
    float* states = stateGates + rows * gates;
    float* memories = states + m_sizes.batch * units;
    const auto fromAbove = [&](Index example, Index step) -> const float* {
        if (!lastOnly) {
            return dy + rowOf(example, step) * m_sizes.width;
        }
        return step + 1 == m_sizes.steps ? dy + example * m_sizes.width : nullptr;
    };
    const Product shared = m_state.packedBackward(cpu);
    cpu.split(m_sizes.batch, costOfExample(), [&](Part part) {
        Product product = shared;
        product.rows = part.size();
        product.a.rowStep = m_sizes.steps * gates;
        product.c = states + part.begin * units;
        product.accumulate = true;
        std::fill_n(states + part.begin * units, part.size() * units, 0.0F);
        std::fill_n(memories + part.begin * units, part.size() * units, 0.0F);
        for (Index step = m_sizes.steps; step-- > 0;) {
            for (Index example = part.begin; example < part.end; ++example) {
                const Index at = rowOf(example, step) * gates;
                cpu.kernels().cellBack(cellAt(kept, example, step),
                                       {fromAbove(example, step), states + example * units,
                                        memories + example * units, inputGates + at,
                                        stateGates + at});
            }
            if (step > 0) {
                product.a.data = stateGates + rowOf(part.begin, step) * gates;
                multiplyInPart(cpu, part.number, product);
            }
        }
    });
    const bool sameBias = stateGates == inputGates && gradients.inputBias != nullptr;
    m_state.variableGradients(cpu, previousStates(kept), stateGates, rows, gradients.stateWeight,
                              sameBias ? nullptr : gradients.stateBias);
    m_input.variableGradients(cpu, x, inputGates, rows, gradients.inputWeight, gradients.inputBias);
    if (sameBias && gradients.stateBias != nullptr) {
        std::copy_n(gradients.inputBias, gates, gradients.stateBias);
    }
    m_input.inputGradient(cpu, inputGates, rows, gradients.input, gradients.addToInput);
}

} // namespace thaw
