#pragma once

#include "core/engine/graph/layer.h"
#include "core/engine/graph/signature.h"

#include <memory>
#include <string>

namespace thaw {

/// Work on a value that comes before a layer reads it, and that the file does not list. Layers that
/// want a stage with the same key on the same value share one node.
struct Stage {
    std::string key;
    Signature signature;
    std::unique_ptr<Layer> layer; ///< Null for a view.
};

} // namespace thaw
