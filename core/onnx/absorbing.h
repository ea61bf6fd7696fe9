#pragma once

#include "core/onnx/call.h"

/// Arithmetic that is really a part of the layer before it.
namespace thaw::importer {

/// The vector as a layer's variable, if it trains, and its name is lost or has this ending.
WeightPointer servingAs(Net& net, const View& vector, const std::string& ending);

/// A copy of the layer behind `x` that has `vector` as its bias, if it is such a layer.
std::optional<View> withBias(Net& net, const View& x, const View& vector);

/// The layer or group norm that a bare normalisation makes with `vector` as its weight.
std::optional<View> withGain(Net& net, const View& x, const View& vector);

/// Recognises (x - mean(x)) / sqrt(mean((x - mean(x))^2) + eps), as opsets before 17 write it.
std::optional<Operand> asNormalization(const Call& call, const Operand& top, const View& bottom);

} // namespace thaw::importer
