#include "core/base/error.h"
#include "core/base/memory.h"
#include "core/base/text.h"
#include "core/base/version.h"
#include "core/onnx/export_graph.h"
#include "core/onnx/onnx_model.h"

#include <onnx/onnx_pb.h>

#include <limits>

namespace thaw::exporter {
namespace {

void describe(onnx::TensorProto& proto, const Tensor& tensor) {
    proto.set_data_type(onnx::TensorProto::FLOAT);
    proto.mutable_dims()->Add(tensor.shape.begin(), tensor.shape.end());
    proto.set_raw_data(tensor.data(), tensor.values.size() * sizeof(float));
}

void describe(onnx::AttributeProto& proto, const Attribute& attribute) {
    using Proto = onnx::AttributeProto;
    proto.set_name(attribute.name);
    if (const auto* integer = std::get_if<Index>(&attribute.value)) {
        proto.set_type(Proto::INT);
        proto.set_i(*integer);
    } else if (const auto* number = std::get_if<double>(&attribute.value)) {
        proto.set_type(Proto::FLOAT);
        proto.set_f(static_cast<float>(*number));
    } else if (const auto* text = std::get_if<std::string>(&attribute.value)) {
        proto.set_type(Proto::STRING);
        proto.set_s(*text);
    } else if (attribute.name == "value_ints") {
        // The shape inference of ONNX 1.17 takes that form of a constant for one without axes.
        const auto& numbers = std::get<Shape>(attribute.value);
        proto.set_name("value");
        proto.set_type(Proto::TENSOR);
        proto.mutable_t()->set_data_type(onnx::TensorProto::INT64);
        proto.mutable_t()->add_dims(std::ssize(numbers));
        proto.mutable_t()->mutable_int64_data()->Add(numbers.begin(), numbers.end());
    } else if (const auto* integers = std::get_if<Shape>(&attribute.value)) {
        proto.set_type(Proto::INTS);
        proto.mutable_ints()->Add(integers->begin(), integers->end());
    } else if (const auto* texts = std::get_if<Names>(&attribute.value)) {
        proto.set_type(Proto::STRINGS);
        proto.mutable_strings()->Add(texts->begin(), texts->end());
    } else {
        proto.set_type(Proto::TENSOR);
        describe(*proto.mutable_t(), std::get<Tensor>(attribute.value));
    }
}

void describe(onnx::ValueInfoProto& proto, const ExportGraph::Port& port) {
    proto.set_name(port.name);
    onnx::TypeProto::Tensor& type = *proto.mutable_type()->mutable_tensor_type();
    type.set_elem_type(port.type);
    for (const Index size : port.shape) {
        auto& axis = *type.mutable_shape()->add_dim();
        size == 0 ? axis.set_dim_param("batch") : axis.set_dim_value(size);
    }
}

void requireRoom(double bytes) {
    if (bytes > std::numeric_limits<std::int32_t>::max()) {
        fail({}, "the model takes {}, and the limit for an ONNX file is 2 GiB", byteSize(bytes));
    }
    requireMemory(2 * bytes, {}, "the ONNX file");
}

} // namespace

std::string ExportGraph::bytes() const {
    double stored = 0;
    for (const auto& entry : initializers) {
        stored += static_cast<double>(entry.second.tensor->values.size() * sizeof(float));
    }
    requireRoom(stored);
    onnx::ModelProto model;
    model.set_ir_version(8);
    model.add_opset_import()->set_version(17);
    model.set_producer_name(importer::kOwnProducer);
    model.set_producer_version(std::string(version()));
    for (const auto& [key, text] : notes) {
        onnx::StringStringEntryProto& entry = *model.add_metadata_props();
        entry.set_key(key);
        entry.set_value(text);
    }
    onnx::GraphProto& graph = *model.mutable_graph();
    graph.set_name(title.empty() ? "model" : title);
    for (const Port& input : inputs) {
        describe(*graph.add_input(), input);
    }
    describe(*graph.add_output(), output);
    for (const auto& [name, each] : initializers) {
        onnx::TensorProto& proto = *graph.add_initializer();
        proto.set_name(name);
        proto.set_doc_string(each.trains ? importer::kOwnParameter : "buffer");
        describe(proto, *each.tensor);
    }
    for (const Node& node : nodes) {
        onnx::NodeProto& proto = *graph.add_node();
        proto.set_name(node.name);
        proto.set_op_type(node.op);
        proto.mutable_input()->Add(node.inputs.begin(), node.inputs.end());
        proto.mutable_output()->Add(node.outputs.begin(), node.outputs.end());
        if (!node.torchCall.empty()) {
            proto.set_doc_string(node.torchCall);
        }
        for (const Attribute& attribute : node.attributes) {
            describe(*proto.add_attribute(), attribute);
        }
    }
    requireRoom(static_cast<double>(model.ByteSizeLong()));
    return model.SerializeAsString();
}

} // namespace thaw::exporter
