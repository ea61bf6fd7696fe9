#pragma once

#include "core/engine/variables/variable.h"

#include <string>
#include <vector>

namespace thaw {

/// The form of a value that passes between layers.
struct Port {
    Shape shape;         ///< As the user knows it, whatever the order in memory.
    bool batched = true; ///< Axis 0 counts examples. A bare parameter has none.
    /// Axis 1 lies last in memory, as convolutions want it. The graph converts where needed.
    bool channelsLast = false;
    bool oneHot = false; ///< It comes from an argmax, and so holds nothing but 0 and 1.

    Index size() const { return elementCount(shape); }
};

/// What a gradient does at a layer.
enum class Passage {
    Open,
    Stopped,    ///< On purpose.
    Switchable, ///< Cut, unless the layer is straight-through.
};

/// The stages of a Finish, in their order.
enum class Finishing { Channels, Addend, Function, None };

/// What the planner must know of a layer. Sizes are in floats.
struct Signature {
    Port output;
    std::string summary; ///< For the tree: "Dense 129".
    std::vector<Variable*> variables;
    Names variableNames; ///< As this layer knows them, which differs if they are tied.
    std::vector<Variable*> statistics;

    Index kept = 0;
    Index keptForBackward = 0; ///< Comes after that, and only if a backward pass follows.
    Index forwardScratch = 0;
    Index backwardScratch = 0;
    double ownFloats = 0; ///< Roughly what its tables and packed weights take.
    double cost = 0;      ///< Of the forward pass, as in cpu.h. 0: it touches its output once.

    /// What the backward pass reads. All else is freed after the forward pass.
    bool readsInputs = false;
    bool readsInputsForVariables = false;
    bool readsOutput = false;

    /// The output may take the memory of input `overwrites`, and that input's gradient the memory
    /// of the output's, if they are of one size.
    bool inPlace = false;
    int overwrites = 0;

    /// The first stage of `Pass::finish` that it applies to its output, with all after it.
    Finishing takesFinish = Finishing::None;
    /// The first stage that `Layer::join` fills in. It fills in none from `takesFinish` on.
    Finishing joinsAt = Finishing::None;

    bool random = false;          ///< In training.
    bool batchStatistics = false; ///< It obeys `Pass::statistics`.
    bool mixesExamples = false;   ///< Or depends on their places.

    Passage passage = Passage::Open;
    bool straightThrough = false; ///< At the start of the run.
    /// An input that holds whole numbers below `indexLimit`, and takes no gradient; or -1.
    int indexInput = -1;
    Index indexLimit = 0;
};

/// The whole number from 0 up to, but without, `limit` that a float holds; or else -1.
inline Index asIndex(float value, Index limit) {
    if (!(value >= 0 && value < static_cast<float>(limit))) {
        return -1;
    }
    const auto index = static_cast<Index>(value);
    return static_cast<float>(index) == value ? index : -1;
}

} // namespace thaw
