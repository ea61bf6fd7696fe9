#pragma once

#include "core/base/value.h"

#include <string>

namespace thaw {

/// A number however a person or a shell's tool spells it (".5", "007", "1_000"), or else the text.
Value numberOrText(const std::string& text);

/// Applies a `--set` argument, "KEY=VALUE". KEY is a dotted path, in which an item of a list goes
/// by its `name` or its index: "model.layers.A.out.units". VALUE is TOML, or else as above.
void applyOverride(Value& document, const std::string& assignment);

} // namespace thaw
