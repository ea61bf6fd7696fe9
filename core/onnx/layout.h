#pragma once

#include "core/onnx/net.h"

namespace thaw::importer {

/// Turns every view into layers, so that each node takes others' outputs just as they are, and
/// moves activations into the layers before them.
void layOut(Net& net);

} // namespace thaw::importer
