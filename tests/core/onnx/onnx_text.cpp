#include "tests/core/onnx/onnx_text.h"

#include <onnx/checker.h>
#include <onnx/defs/parser.h>
#include <onnx/shape_inference/implementation.h>

#include <array>
#include <bit>
#include <cstring>
#include <random>
#include <stdexcept>

namespace thaw::test {
namespace {

template <typename Change>
std::string changed(const std::string& model, const Change& change) {
    onnx::ModelProto proto;
    proto.ParseFromString(model);
    change(*proto.mutable_graph());
    return proto.SerializeAsString();
}

class Mutator {
public:
    explicit Mutator(std::uint64_t seed) : m_random(seed) {}

    void change(onnx::GraphProto& graph) {
        onnx::NodeProto& node = any(*graph.mutable_node());
        const onnx::NodeProto& other = any(*graph.mutable_node());
        switch (m_random() % 8) {
        case 0:
            node.set_op_type(m_random() % 2 == 0 ? other.op_type() : any(kOperators));
            break;
        case 1:
            if (node.input_size() > 0 && other.input_size() > 0) {
                any(*node.mutable_input()) = std::string(any(other.input()));
            }
            break;
        case 2:
            if (node.input_size() > 0) {
                node.mutable_input()->RemoveLast();
            }
            break;
        case 3:
            changeInput(*graph.mutable_input(0));
            break;
        case 4:
            if (graph.initializer_size() > 0) {
                changeTensor(any(*graph.mutable_initializer()));
            }
            break;
        case 5:
            graph.mutable_output(0)->set_name(other.output(0));
            break;
        default:
            if (node.attribute_size() > 0) {
                changeAttribute(any(*node.mutable_attribute()));
            }
        }
    }

private:
    static constexpr std::array<std::int64_t, 12> kNumbers = {
        0, 1, 2, 3, 4, -1, -2, 7, 1LL << 40, INT64_MAX, INT64_MIN, -5};
    static constexpr std::array kOperators = {"Conv",
                                              "ConvTranspose",
                                              "MaxPool",
                                              "Pad",
                                              "Resize",
                                              "LSTM",
                                              "GRU",
                                              "Gemm",
                                              "MatMul",
                                              "Gather",
                                              "Slice",
                                              "Split",
                                              "Tile",
                                              "Expand",
                                              "Concat",
                                              "Where",
                                              "Trilu",
                                              "Range",
                                              "PRelu",
                                              "Softmax",
                                              "ReduceMax",
                                              "Div",
                                              "DepthToSpace",
                                              "ReduceMean",
                                              "Reshape",
                                              "If",
                                              "Transpose",
                                              "Unsqueeze",
                                              "BatchNormalization",
                                              "LayerNormalization",
                                              "InstanceNormalization",
                                              "GlobalAveragePool"};

    template <typename Items>
    auto any(Items& items) -> decltype(items[0]) {
        return items[static_cast<int>(m_random() % items.size())];
    }

    void changeInput(onnx::ValueInfoProto& input) {
        auto& axes = *input.mutable_type()->mutable_tensor_type()->mutable_shape()->mutable_dim();
        if (axes.size() > 1 && m_random() % 3 == 0) {
            axes.RemoveLast();
        } else {
            any(axes).set_dim_value(any(kNumbers));
        }
    }

    void changeTensor(onnx::TensorProto& tensor) {
        std::string& bytes = *tensor.mutable_raw_data();
        if (tensor.data_type() == onnx::TensorProto::INT64 && bytes.size() >= 8) {
            std::memcpy(&bytes[m_random() % (bytes.size() / 8) * 8], &any(kNumbers), 8);
        } else if (m_random() % 3 == 0) {
            tensor.add_dims(0);
            bytes.clear();
        } else if (tensor.dims_size() > 0) {
            std::swap(any(*tensor.mutable_dims()), any(*tensor.mutable_dims()));
        }
    }

    void changeAttribute(onnx::AttributeProto& attribute) {
        if (attribute.has_t()) {
            changeTensor(*attribute.mutable_t());
        } else if (attribute.ints_size() > 0) {
            any(*attribute.mutable_ints()) = any(kNumbers);
        } else {
            attribute.set_i(any(kNumbers));
        }
    }

    std::mt19937_64 m_random;
};

} // namespace

std::string onnxFromText(const std::string& graph, int opset) {
    const std::string text = "<ir_version: 8, opset_import: [\"\" : " + std::to_string(opset) +
                             ", \"own\" : 1]> " + graph;
    onnx::ModelProto model;
    if (const auto status = onnx::OnnxParser::Parse(model, text.c_str()); !status.IsOK()) {
        throw std::invalid_argument(status.ErrorMessage());
    }
    return model.SerializeAsString();
}

std::string checkerFault(const std::string& model) {
    onnx::ModelProto proto;
    proto.ParseFromString(model);
    try {
        onnx::checker::check_model(proto);
        onnx::shape_inference::InferShapes(proto, onnx::OpSchemaRegistry::Instance(),
                                           {true, 1, false});
    } catch (const std::exception& error) {
        return error.what();
    }
    return "";
}

std::string asOptimized(const std::string& model) {
    return changed(
        model, [](onnx::GraphProto& graph) { graph.set_doc_string("pkg.onnxscript.optimizer"); });
}

std::string withFunctionDefault(const std::string& model, const std::string& name, float value) {
    constexpr int kDefaultsField = 11; // It came after the version of ONNX that we build with.
    onnx::AttributeProto attribute;
    attribute.set_name(name);
    attribute.set_type(onnx::AttributeProto::FLOAT);
    attribute.set_f(value);
    onnx::ModelProto proto;
    proto.ParseFromString(model);
    proto.mutable_functions(0)->mutable_unknown_fields()->AddLengthDelimited(
        kDefaultsField, attribute.SerializeAsString());
    return proto.SerializeAsString();
}

std::string withHalfWeights(const std::string& model) {
    return changed(model, [](onnx::GraphProto& graph) {
        for (onnx::TensorProto& tensor : *graph.mutable_initializer()) {
            for (const float value : tensor.float_data()) {
                const auto bits = std::bit_cast<std::uint32_t>(value);
                tensor.add_int32_data((bits >> 31 << 15) |
                                      (((bits >> 13) & 0x3FFFF) - (112 << 10)));
            }
            tensor.clear_float_data();
            tensor.set_data_type(onnx::TensorProto::FLOAT16);
        }
    });
}

std::string withExternalWeights(const std::string& model, const std::string& location,
                                std::string& data) {
    return changed(model, [&](onnx::GraphProto& graph) {
        for (onnx::TensorProto& tensor : *graph.mutable_initializer()) {
            const auto note = [&](const char* key, const std::string& value) {
                onnx::StringStringEntryProto& entry = *tensor.add_external_data();
                entry.set_key(key);
                entry.set_value(value);
            };
            note("location", location);
            note("offset", std::to_string(data.size()));
            data += tensor.raw_data();
            tensor.clear_raw_data();
            tensor.set_data_location(onnx::TensorProto::EXTERNAL);
        }
    });
}

std::string mutated(const std::string& model, std::uint64_t seed) {
    return changed(model, [&](onnx::GraphProto& graph) {
        Mutator mutator(seed);
        for (std::uint64_t i = 0; i <= seed % 3; ++i) {
            mutator.change(graph);
        }
    });
}

} // namespace thaw::test
