#pragma once

#include "core/graph/layer.h"
#include "core/graph/signature.h"

#include <memory>

namespace thaw {

/// The layer that moves the channels of a value to the other place in memory; null if that moves
/// no number.
std::unique_ptr<Layer> makeLayoutChange(const Port& from);

/// Copies the first `examples` of a value, in the order that its shape says.
void copyPlain(Engine& engine, const Port& port, const float* from, Index examples, float* to);

} // namespace thaw
