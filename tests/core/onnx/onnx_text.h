#pragma once

#include <cstdint>
#include <string>

/// Makes the bytes of ONNX files. Protobuf and Qt are kept apart, as both are slow to compile.
namespace thaw::test {

/// From a graph, and any functions after it, in ONNX's own text syntax.
std::string onnxFromText(const std::string& graph, int opset = 17);

/// What ONNX's checker and its strict shape inference find wrong; empty if nothing.
std::string checkerFault(const std::string& model);

/// The same model with the mark that PyTorch's optimizer leaves.
std::string asOptimized(const std::string& model);

/// The same model, whose first function has a default for this attribute.
std::string withFunctionDefault(const std::string& model, const std::string& name, float value);

/// The same model with every initializer as half floats.
std::string withHalfWeights(const std::string& model);

/// The same model with its initializers in the file `location`, whose bytes go to `data`.
std::string withExternalWeights(const std::string& model, const std::string& location,
                                std::string& data);

/// A well-formed file with a few operators, connections, attributes or shapes changed at random.
std::string mutated(const std::string& model, std::uint64_t seed);

} // namespace thaw::test
