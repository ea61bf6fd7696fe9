#pragma once

#include "core/steer/outline.h"

namespace thaw {

/// The parts of a model that one freezes and compares, in the order of its layers. Each variable
/// is owned by exactly one. They are the submodels, but a wrapper or a holder of numbered blocks
/// gives way to what it holds: "bert.embeddings", "bert.encoder.layer.0" and so on.
Names blocksOf(const Outline& outline);

/// By variable, its place among `blocks`.
std::vector<int> blockOfEachVariable(const Outline& outline, const Names& blocks);

} // namespace thaw
