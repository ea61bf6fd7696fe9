#pragma once

#include "core/base/progress.h"
#include "core/onnx/net.h"

namespace thaw::importer {

/// The sizes with which a graph is followed.
struct Sizing {
    /// Of the inputs; -1 if they are one example each. If it is absent, it is found.
    std::optional<Index> batchAxis;
    Index batchSize = 2;           ///< If the file leaves it free.
    std::vector<Shape> examples;   ///< By input. If there are none, the file's sizes are taken.
    std::optional<Index> freeSize; ///< For those that the file leaves free.
};

struct Conversion {
    struct Input {
        int node;
        Kind kind;
        Shape declared;  ///< The shape of an example in the file, with 0 where a size is free.
        Names freeNames; ///< By axis of that.
    };

    Net net;
    Sizing sizing;
    bool freeBatch = false;
    std::vector<Input> inputs; ///< In the source's order.
    Names outputNames;         ///< One for each of the net's outputs.
    Names warnings;
};

/// Follows an ONNX graph with one example, whatever its batch size, and makes layers of it.
/// One Error lists every node that stands in the way.
Conversion convertGraph(const OnnxModel& model, const Sizing& sizing, const Progress& progress);

} // namespace thaw::importer
