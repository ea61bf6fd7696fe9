#pragma once

#include "core/base/names.h"
#include "core/base/shape.h"

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace thaw::importer {

/// Doubles hold weights and shape arithmetic alike without loss.
using Numbers = std::vector<double>;

/// Layers compute in float32 whatever the kind. It says what a cast does, and where numbers wrap.
enum class Kind { Real, Half, BrainFloat, Integer, Int8, UInt8, Int16, UInt16, Flag };

inline bool isReal(Kind kind) {
    return kind <= Kind::BrainFloat;
}

/// The kind of an ONNX element type, unless it is text, complex or narrower than a byte.
std::optional<Kind> kindOfElement(Index number);

struct OnnxTensor {
    std::string name;
    Kind kind = Kind::Real;
    Shape shape;
    std::shared_ptr<const Numbers> values;
    bool masks = false; ///< It holds a number that stands for infinity.
};

struct OnnxGraph;

/// A single number or string is a list of one.
struct OnnxAttribute {
    Numbers numbers;
    Kind kind = Kind::Integer;
    Names strings;
    std::optional<OnnxTensor> tensor;
    std::shared_ptr<const OnnxGraph> graph;
};

struct OnnxNode {
    std::string name;
    std::string op;    ///< With its domain in front, unless that is the standard one.
    std::string scope; ///< The dotted name of the source's module that made it, if known.
    Names inputs;      ///< An empty name is an input left out.
    Names outputs;
    std::map<std::string, OnnxAttribute, std::less<>> attributes;
    std::string torchCall; ///< The call that PyTorch's newer exporter made it from, as Python.
};

struct OnnxInput {
    std::string name;
    Kind kind = Kind::Real;
    Shape shape;     ///< Zero where the size is free.
    Names freeNames; ///< By axis: what a free size is called.
};

struct OnnxGraph {
    std::vector<OnnxTensor> initializers;
    std::vector<OnnxNode> nodes;
    std::vector<OnnxInput> inputs; ///< Without those that have an initializer.
    Names outputs;
};

/// Thaw's own files say in doc strings which tensors train, and what calls some nodes stand for.
constexpr const char* kOwnProducer = "Thaw";
constexpr const char* kOwnParameter = "parameter";

enum class Exporter { OlderTorch, NewerTorch, TensorFlow, Other };

/// A constant is what no `state_dict` holds.
enum class Role { Parameter, Buffer, Constant };

/// An ONNX file with its external data read and its functions inlined.
struct OnnxModel {
    OnnxGraph graph;
    Index opset = 0;
    /// PyTorch's newer exporter has optimized it: names may have outlived what they named.
    bool optimized = false;
    Exporter exporter = Exporter::Other;
    /// What the source's tensors are, by name, if the file says so.
    std::optional<std::map<std::string, Role>> roles;
};

OnnxModel readOnnx(const std::filesystem::path& file);

} // namespace thaw::importer
