#pragma once

#include "core/engine/graph/stage.h"

namespace thaw {

/// Moves the channels of a value to the other place in memory.
Stage layoutChange(const Port& from);

/// Copies the first `examples` of a value, in the order that its shape says.
void copyPlain(Cpu& cpu, const Port& port, const float* from, Index examples, float* to);

std::unique_ptr<Layer> makeMatrixTransposes(Index count, Index rows, Index columns);

} // namespace thaw
