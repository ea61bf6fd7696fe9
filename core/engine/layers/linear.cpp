#include "core/engine/layers/linear.h"

#include "core/engine/kernels/arrays.h"

#include <utility>

namespace thaw {

namespace {

// From so many rows on it pays to pack all the weights ahead: if they have changed, and if not.
constexpr Index kManyRows = 1024;
constexpr Index kSeveralRows = 256;
/// Weights that have not changed are packed for any rows, if a second copy is no burden.
constexpr Index kFewWeights = Index{1} << 20;

} // namespace

Linear::Linear(const Variable& weight, const Variable* bias)
    : m_weight(&weight), m_bias(bias), m_inputs(weight.shape[1]), m_outputs(weight.shape[0]) {}

double Linear::cost(Index rows) const {
    return static_cast<double>(rows) * static_cast<double>(m_inputs * m_outputs);
}

void Linear::forward(Cpu& cpu, const float* x, Index rows, float* y, const Finish& finish) {
    Product product = productOn(cpu, true, x, rows, y);
    product.finish = finish;
    multiply(cpu, product);
}

void Linear::variableGradients(Cpu& cpu, const float* x, const float* dy, Index rows,
                               float* dWeight, float* dBias) const {
    if (dBias != nullptr) {
        arrays::columnSums(cpu, dy, rows, m_outputs, dBias);
    }
    if (dWeight != nullptr) {
        multiplyOverBatch(cpu, {.rows = m_outputs,
                                .columns = m_inputs,
                                .depth = rows,
                                .a = {dy, 1, m_outputs},
                                .b = {x, m_inputs},
                                .c = dWeight});
    }
}

void Linear::inputGradient(Cpu& cpu, const float* dy, Index rows, float* dx, bool accumulate) {
    if (dx == nullptr) {
        return;
    }
    Product product = productOn(cpu, false, dy, rows, dx);
    product.accumulate = accumulate;
    multiply(cpu, product);
}

Product Linear::productOn(Cpu& cpu, bool forward, const float* from, Index rows, float* to) {
    const std::uint64_t version = m_weight->version();
    const bool settled =
        std::exchange((forward ? m_forward : m_backward).lastUsed, version) == version;
    const bool pays =
        settled ? rows >= kSeveralRows || m_weight->size() <= kFewWeights : rows >= kManyRows;
    Product product = productFor(cpu, forward, pays && !roundsOperands(cpu, m_inputs, m_outputs));
    product.rows = rows;
    product.a.data = from;
    product.c = to;
    return product;
}

Product Linear::packedForward(Cpu& cpu) {
    return productFor(cpu, true, true);
}

Product Linear::packedBackward(Cpu& cpu) {
    return productFor(cpu, false, true);
}

Product Linear::productFor(Cpu& cpu, bool forward, bool packed) {
    const Matrix weights{m_weight->data(), m_inputs};
    Product product{.columns = forward ? m_outputs : m_inputs,
                    .depth = forward ? m_inputs : m_outputs,
                    .b = forward ? weights.transposed() : weights,
                    .bias = forward && m_bias != nullptr ? m_bias->data() : nullptr};
    product.a.rowStep = product.depth;
    // Otherwise they are packed piece by piece within the product, where that stays in the cache.
    if (packed) {
        Side& side = forward ? m_forward : m_backward;
        if (std::exchange(side.version, m_weight->version()) != m_weight->version()) {
            side.matrix.pack(cpu, product.b, product.depth, product.columns);
        }
        product.packedB = &side.matrix;
    }
    return product;
}

} // namespace thaw
