#pragma once

#include "core/onnx/call.h"

/// A model picks from each example by indices that count the examples, as in
/// `x[arange(batch), last]`. Such indices are followed as the first example's and a step, until a
/// look-up shows that each example only reads from itself.
namespace thaw::importer {

/// A constant as the first example's part and a step, if it rises evenly along `axis`.
std::optional<Operand> asPlaces(const Call& call, const Operand& constant, Index axis);

/// Runs a converter, and carries the steps of its inputs over to its result.
Operands convertWithPlaces(const Call& call, Converter converter);

} // namespace thaw::importer
