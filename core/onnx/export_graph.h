#pragma once

#include "core/base/names.h"
#include "core/base/tensor.h"

#include <concepts>
#include <variant>

namespace thaw::exporter {

/// ONNX's numbers for the types of elements.
enum ElementType {
    Float = 1,
    UInt8 = 2,
    Int8 = 3,
    UInt16 = 4,
    Int16 = 5,
    Int64 = 7,
    Bool = 9,
    Float16 = 10,
    BFloat16 = 16
};

struct Attribute {
    template <std::integral Integer>
    Attribute(std::string key, Integer number) : name(std::move(key)), value(Index(number)) {}
    Attribute(std::string key, ElementType type) : name(std::move(key)), value(Index(type)) {}
    Attribute(std::string key, double number) : name(std::move(key)), value(number) {}
    Attribute(std::string key, std::string text) : name(std::move(key)), value(std::move(text)) {}
    Attribute(std::string key, Shape numbers) : name(std::move(key)), value(std::move(numbers)) {}
    Attribute(std::string key, Names texts) : name(std::move(key)), value(std::move(texts)) {}
    Attribute(std::string key, Tensor tensor) : name(std::move(key)), value(std::move(tensor)) {}

    std::string name;
    std::variant<Index, double, std::string, Shape, Names, Tensor> value;
};

/// An ONNX graph of opset 17 as it is put together. Its tensors go by their names.
class ExportGraph {
public:
    struct Node {
        std::string name;
        std::string op;
        Names inputs;
        Names outputs;
        std::vector<Attribute> attributes;
        /// The PyTorch call that it stands for, where that has a gradient that ONNX cannot state.
        std::string torchCall;
    };
    struct Stored {
        const Tensor* tensor;
        bool trains;
    };
    struct Port {
        std::string name;
        ElementType type;
        Shape shape; ///< A size of 0 is the batch's.
    };

    std::string title;
    std::string scope; ///< The layer that new nodes are named after.
    std::vector<Node> nodes;
    std::map<std::string, Stored> initializers;
    std::vector<Port> inputs;
    Port output;
    std::map<std::string, std::string> notes;

    /// Returns its first output.
    std::string add(const std::string& op, Names from, std::vector<Attribute> attributes = {});
    /// Gives the last node one more output.
    std::string nextOutput();

    std::string constant(Tensor tensor) {
        return add("Constant", {}, {{"value", std::move(tensor)}});
    }
    std::string scalar(double number) { return add("Constant", {}, {{"value_float", number}}); }
    std::string integers(Shape numbers) {
        return add("Constant", {}, {{"value_ints", std::move(numbers)}});
    }

    /// The first axis stays as it is, whatever `shape` has there.
    std::string reshaped(const std::string& x, Shape shape);
    std::string transposed(const std::string& x, Shape order);
    std::string unsqueezed(const std::string& x, Shape axes);
    std::string sliced(const std::string& x, Index axis, Index start, Index stop, Index step = 1);
    std::string cast(const std::string& x, ElementType type) {
        return add("Cast", {x}, {{"to", type}});
    }
    /// A tensor whose first axis has size 1, once for each example.
    std::string forEachExample(const std::string& x, std::size_t rank);

    /// The file. Throws past protobuf's limit of 2 GiB.
    std::string bytes() const;
};

} // namespace thaw::exporter
