#pragma once

#include "core/experiment/model_spec.h"

#include <span>

namespace thaw {

/// Whether a layer of this type hands on its inputs' numbers, in another arrangement.
bool onlyMovesNumbers(std::string_view type);

/// Whether probabilities are still probabilities after a layer of this type, but of other logits.
bool blendsNumbers(std::string_view type);

/// Whether the layer or submodel `name` gives what `function` gave, at most moved or blended.
bool comesFrom(std::span<const Value> layers, const std::string& name, std::string_view function);

} // namespace thaw
