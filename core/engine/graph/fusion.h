#pragma once

#include "core/engine/graph/graph.h"

namespace thaw {

/// Lets each layer take on the work of the only node that reads it, where it knows how. The
/// reader's node then does both. The layer's own node stays for those who ask for its value, but no
/// loss depends on it any more.
void fuseNodes(Graph& graph);

} // namespace thaw
