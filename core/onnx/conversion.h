#pragma once

#include "core/base/progress.h"
#include "core/onnx/net.h"

namespace thaw::importer {

struct Conversion {
    Net net;
    std::vector<int> inputs; ///< Their nodes, in the source's order.
    Names outputNames;       ///< One for each of the net's outputs.
    Names warnings;
};

/// Follows an ONNX graph with one example, whatever its batch size, and makes layers of it.
/// One Error lists every node that stands in the way.
Conversion convertGraph(const OnnxModel& model, const Place& place, const Progress& progress);

} // namespace thaw::importer
