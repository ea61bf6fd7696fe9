#pragma once

#include "core/engine/kernels/product.h"
#include "core/engine/variables/variable.h"

namespace thaw {

/// y = x * weight^T + bias on rows of numbers: the heart of dense, recurrent and attention layers.
class Linear {
public:
    Linear() = default;
    /// `weight` is [outputs, inputs]; `bias` may be null.
    Linear(const Variable& weight, const Variable* bias);

    Index inputs() const { return m_inputs; }
    Index outputs() const { return m_outputs; }
    double cost(Index rows) const;
    /// What its packed weights may take.
    double ownFloats() const { return 2.0 * static_cast<double>(m_inputs * m_outputs); }

    void forward(Cpu& cpu, const float* x, Index rows, float* y, const Finish& finish = {});

    /// `dWeight` and `dBias` may be null, and `x` is read only for the first.
    void variableGradients(Cpu& cpu, const float* x, const float* dy, Index rows, float* dWeight,
                           float* dBias) const;

    /// Does nothing if `dx` is null.
    void inputGradient(Cpu& cpu, const float* dy, Index rows, float* dx, bool accumulate = false);

    /// The product of `forward`, or else of `inputGradient`, yet to be multiplied.
    Product productOn(Cpu& cpu, bool forward, const float* from, Index rows, float* to);

    /// Products with packed weights, for a caller that does many small ones. It sets a, c and rows.
    Product packedForward(Cpu& cpu);
    Product packedBackward(Cpu& cpu);

private:
    /// The weights as the right-hand side of one direction's product.
    struct Side {
        PackedMatrix matrix;
        std::uint64_t version = 0;
        std::uint64_t lastUsed = 0; ///< The weights' version then, packed or not.
    };

    Product productFor(Cpu& cpu, bool forward, bool packed);

    const Variable* m_weight = nullptr;
    const Variable* m_bias = nullptr;
    Index m_inputs = 0;
    Index m_outputs = 0;
    Side m_forward;
    Side m_backward;
};

} // namespace thaw
