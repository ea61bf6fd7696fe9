#pragma once

#include "core/engine/graph/layer_type.h"

#include <vector>

namespace thaw {

/// Every type of loss. Each also takes `name`, `type`, `weight` and `enabled`.
const std::vector<LayerType>& lossCatalogue();

} // namespace thaw
