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

enum class Kind { Real, Integer, Flag };

/// The kind of an ONNX element type, unless it is text, complex or narrower than a byte.
std::optional<Kind> kindOfElement(Index number);

struct OnnxTensor {
    std::string name;
    Kind kind = Kind::Real;
    Shape shape;
    std::shared_ptr<const Numbers> values;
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

/// An ONNX file with its external data read and its functions inlined.
struct OnnxModel {
    OnnxGraph graph;
    Index opset = 0;
    /// PyTorch's newer exporter has optimized it: names may have outlived what they named.
    bool optimized = false;
    /// The initializers that are known not to be trained, and whether a `state_dict` holds them.
    std::map<std::string, bool> buffers;
    bool listsBuffers = false; ///< Else any initializer may be one.
};

OnnxModel readOnnx(const std::filesystem::path& file);

} // namespace thaw::importer
