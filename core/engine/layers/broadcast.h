#pragma once

#include "core/engine/graph/layer_setup.h"
#include "core/engine/layers/axis_view.h"
#include "core/engine/layers/strided_walk.h"

namespace thaw {

/// A layer's inputs, broadcast against each other by NumPy's rule. An input that is smaller than
/// the output is spread out to the output's size, and its gradient is summed back.
class Broadcast {
public:
    /// Sets the layer's output.
    explicit Broadcast(LayerSetup& setup);

    Index count() const { return m_count; }
    bool spreads(int input) const { return m_inputs[input].size < m_count; }
    bool spreadsAny() const;
    /// The output as blocks of rows, if that input has one row for each block.
    std::optional<AxisView> asRepeatedRows(int input) const;

    /// An input at the output's size: itself, or else spread out in `room`.
    const float* whole(const Pass& pass, int input, float* room) const;
    /// From an input's gradient at the output's size to that at its own.
    void sumBack(const Pass& pass, int input, const float* share, float* dx) const;

private:
    struct Input {
        Index size;
        StridedWalk walk;
    };

    Index m_count = 0;
    std::vector<Input> m_inputs;
};

} // namespace thaw
