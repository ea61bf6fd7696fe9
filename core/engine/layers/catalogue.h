#pragma once

#include "core/engine/graph/layer_type.h"

#include <vector>

namespace thaw {

/// Every type of layer, in the order of the manual.
const std::vector<LayerType>& layerCatalogue();

} // namespace thaw
