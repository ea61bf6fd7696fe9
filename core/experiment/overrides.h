#pragma once

#include "core/base/value.h"

#include <string>

namespace thaw {

/// Applies a `--set` argument, "KEY=VALUE". KEY is a dotted path, in which an item of a list goes
/// by its `name` or its index: "model.layers.A.out.units". VALUE is TOML, or else a bare string.
void applyOverride(Value& document, const std::string& assignment);

} // namespace thaw
