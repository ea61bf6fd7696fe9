#include "core/engine/layers/linear.h"

#include "core/engine/kernels/arrays.h"

namespace thaw {

namespace {

/// A product of this many rows runs in several blocks, each of which would pack the weights anew.
constexpr Index kManyRows = 512;

} // namespace

Linear::Linear(const Variable& weight, const Variable* bias)
    : m_weight(&weight), m_bias(bias), m_inputs(weight.shape[1]), m_outputs(weight.shape[0]) {}

double Linear::cost(Index rows) const {
    return static_cast<double>(rows) * static_cast<double>(m_inputs * m_outputs);
}

void Linear::forward(Cpu& cpu, const float* x, Index rows, float* y, const Finish& finish) {
    Product product = productFor(cpu, true, packs(cpu, rows));
    product.rows = rows;
    product.a.data = x;
    product.c = y;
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
    Product product = productFor(cpu, false, packs(cpu, rows));
    product.rows = rows;
    product.a.data = dy;
    product.c = dx;
    product.accumulate = accumulate;
    multiply(cpu, product);
}

bool Linear::packs(const Cpu& cpu, Index rows) const {
    return rows >= kManyRows && !roundsOperands(cpu, m_inputs, m_outputs);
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
