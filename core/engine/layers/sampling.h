#pragma once

#include "core/base/shape.h"

#include <string>

namespace thaw {

/// The place of an axis of `size` that a `pad` layer of this mode copies to `place`, or -1.
Index paddedFrom(Index place, Index size, const std::string& mode);

} // namespace thaw
