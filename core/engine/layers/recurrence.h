#pragma once

#include "core/engine/layers/linear.h"

namespace thaw {

/// One direction of one level of a recurrent layer. The input's share of the gates is one product
/// over all time steps; after that each thread follows its own examples through time.
class Recurrence {
public:
    struct Sizes {
        Cell::Kind kind = Cell::Kind::Tanh;
        Index batch = 0;
        Index steps = 0;
        Index units = 0;
        Index width = 0; ///< Of a time step of the level's output, which both directions share.

        Index gates() const;
        Index rows() const { return batch * steps; }
        /// Floats, for one Recurrence.
        Index kept() const;
        Index forwardScratch() const { return batch * gates(); }
        Index backwardScratch() const;
    };

    /// Those that are not wanted are null.
    struct Gradients {
        float* inputWeight = nullptr;
        float* stateWeight = nullptr;
        float* inputBias = nullptr;
        float* stateBias = nullptr;
        float* input = nullptr;
        bool addToInput = false;
    };

    Recurrence(const Sizes& sizes, Linear input, Linear state, bool reversed);

    double cost() const;
    double ownFloats() const { return m_input.ownFloats() + m_state.ownFloats(); }

    /// The time step that it runs last.
    Index lastTime() const { return timeOf(m_sizes.steps - 1); }

    /// `y` points to this direction's units in the level's output.
    void forward(Cpu& cpu, const float* x, float* y, float* kept, float* scratch);

    /// `dy` is like `y`; with `lastOnly` it holds the last time step alone.
    void backward(Cpu& cpu, const float* x, const float* dy, bool lastOnly, float* kept,
                  float* scratch, const Gradients& gradients);

private:
    Index timeOf(Index step) const { return m_reversed ? m_sizes.steps - 1 - step : step; }
    Index rowOf(Index example, Index step) const { return example * m_sizes.steps + timeOf(step); }
    float* previousStates(float* kept) const { return kept + m_sizes.rows() * m_sizes.gates(); }
    Cell cellAt(float* kept, Index example, Index step) const;
    double costOfExample() const;

    Sizes m_sizes;
    Linear m_input;
    Linear m_state;
    bool m_reversed;
};

} // namespace thaw
