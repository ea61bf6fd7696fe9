#include "core/base/files.h"
#include "core/base/memory.h"
#include "core/base/pages.h"
#include "core/formats/element_type.h"
#include "core/formats/saved_models.h"
#include "core/onnx/onnx_model.h"
#include "core/onnx/source_names.h"

#include <google/protobuf/stubs/logging.h>
#include <onnx/onnx_pb.h>

#include <charconv>
#include <cstring>
#include <fstream>

namespace thaw::importer {
namespace {

namespace fs = std::filesystem;
using Proto = onnx::TensorProto;

constexpr std::size_t kMostFileBytes = (std::size_t{1} << 31) - 1; ///< Protobuf's own limit.
constexpr std::size_t kMostNodes = 2'000'000;
constexpr int kDeepestNesting = 32;
// Fields that the oldest ONNX that we build with lacks.
constexpr int kNodeNotesField = 9;
constexpr int kNodeOverloadField = 8;
constexpr int kGraphNotesField = 16;
constexpr int kFunctionDefaultsField = 11;
constexpr int kFunctionOverloadField = 13;

template <typename Element>
Numbers unpacked(std::string_view bytes) {
    Numbers numbers;
    numbers.reserve(bytes.size() / sizeof(Element));
    adviseLargePages(numbers.data(), numbers.capacity() * sizeof(double));
    numbers.resize(bytes.size() / sizeof(Element));
    for (std::size_t i = 0; i < numbers.size(); ++i) {
        Element element;
        std::memcpy(&element, bytes.data() + i * sizeof element, sizeof element);
        numbers[i] = static_cast<double>(element);
    }
    return numbers;
}

struct OnnxElement {
    Kind kind;
    std::size_t bytes;
    Numbers (*unpack)(std::string_view);
    float (*fromBits)(std::uint16_t) = nullptr;
};

const OnnxElement* elementType(Index number) {
    static const std::map<Index, OnnxElement> kTypes = {
        {Proto::FLOAT, {Kind::Real, 4, unpacked<float>}},
        {Proto::DOUBLE, {Kind::Real, 8, unpacked<double>}},
        {Proto::FLOAT16, {Kind::Half, 2, unpacked<std::uint16_t>, fromHalf}},
        {Proto::BFLOAT16, {Kind::BrainFloat, 2, unpacked<std::uint16_t>, fromBrainFloat}},
        {Proto::INT8, {Kind::Int8, 1, unpacked<std::int8_t>}},
        {Proto::INT16, {Kind::Int16, 2, unpacked<std::int16_t>}},
        {Proto::INT32, {Kind::Integer, 4, unpacked<std::int32_t>}},
        {Proto::INT64, {Kind::Integer, 8, unpacked<std::int64_t>}},
        {Proto::UINT8, {Kind::UInt8, 1, unpacked<std::uint8_t>}},
        {Proto::UINT16, {Kind::UInt16, 2, unpacked<std::uint16_t>}},
        {Proto::UINT32, {Kind::Integer, 4, unpacked<std::uint32_t>}},
        {Proto::UINT64, {Kind::Integer, 8, unpacked<std::uint64_t>}},
        {Proto::BOOL, {Kind::Flag, 1, unpacked<std::uint8_t>}}};
    const auto found = kTypes.find(number);
    return found == kTypes.end() ? nullptr : &found->second;
}

/// The bytes of a text or of a list of messages, whether or not the installed ONNX knows of it.
Names newerFields(const google::protobuf::Message& message, int number) {
    const google::protobuf::Reflection& reflection = *message.GetReflection();
    Names found;
    if (const auto* known = message.GetDescriptor()->FindFieldByNumber(number)) {
        for (int i = 0; known->is_repeated() && i < reflection.FieldSize(message, known); ++i) {
            found.push_back(reflection.GetRepeatedMessage(message, known, i).SerializeAsString());
        }
        if (!known->is_repeated() && reflection.HasField(message, known)) {
            found.push_back(reflection.GetString(message, known));
        }
    }
    const google::protobuf::UnknownFieldSet& fields = reflection.GetUnknownFields(message);
    for (int i = 0; i < fields.field_count(); ++i) {
        const google::protobuf::UnknownField& field = fields.field(i);
        if (field.number() == number &&
            field.type() == google::protobuf::UnknownField::TYPE_LENGTH_DELIMITED) {
            found.push_back(field.length_delimited());
        }
    }
    return found;
}

std::string noteOf(const google::protobuf::Message& message, int number, std::string_view key) {
    for (const std::string& bytes : newerFields(message, number)) {
        onnx::StringStringEntryProto entry;
        if (entry.ParseFromString(bytes) && entry.key() == key) {
            return entry.value();
        }
    }
    return "";
}

Exporter exporterOf(const onnx::ModelProto& model) {
    const auto newer = [](const onnx::NodeProto& node) { return node.name().starts_with("node_"); };
    if (model.producer_name() == "pytorch") {
        return std::ranges::any_of(model.graph().node(), newer) ? Exporter::NewerTorch
                                                                : Exporter::OlderTorch;
    }
    return model.producer_name() == "tf2onnx" ? Exporter::TensorFlow : Exporter::Other;
}

/// One call of a function, whose nodes are copied out with names of their own.
struct Inlining {
    std::string prefix;
    std::map<std::string, std::string> outerNames;
    const OnnxNode* caller = nullptr;

    std::string rename(const std::string& name) const {
        const auto outer = outerNames.find(name);
        return outer != outerNames.end() ? outer->second : name.empty() ? name : prefix + name;
    }
};

class ProtoReader {
public:
    ProtoReader(const fs::path& file, const onnx::ModelProto& model)
        : m_file(file), m_place{file.string()}, m_own(model.producer_name() == kOwnProducer) {
        for (const onnx::FunctionProto& function : model.functions()) {
            m_functions[{function.domain() + "::" + function.name(),
                         newerFields(function, kFunctionOverloadField)}] = &function;
        }
    }

    OnnxGraph graph(const onnx::GraphProto& proto, const Inlining& names, int depth) {
        OnnxGraph graph;
        if (proto.sparse_initializer_size() > 0) {
            fail(m_place, "it has sparse weights, which cannot be imported");
        }
        std::set<std::string> initialized;
        for (const Proto& initializer : proto.initializer()) {
            graph.initializers.push_back(tensor(initializer));
            graph.initializers.back().name = names.rename(initializer.name());
            initialized.insert(initializer.name());
        }
        for (const onnx::ValueInfoProto& info : proto.input()) {
            if (depth == 0 && !initialized.contains(info.name())) {
                graph.inputs.push_back(input(info));
            }
        }
        for (const onnx::NodeProto& node : proto.node()) {
            addNode(node, names, depth, graph);
        }
        for (const onnx::ValueInfoProto& info : proto.output()) {
            graph.outputs.push_back(names.rename(info.name()));
        }
        return graph;
    }

private:
    OnnxInput input(const onnx::ValueInfoProto& info) const {
        const Place place = m_place.in(fmt::format("input \"{}\"", info.name()));
        const OnnxElement* type = elementType(info.type().tensor_type().elem_type());
        if (type == nullptr || !info.type().tensor_type().has_shape()) {
            fail(place, "expected a tensor of numbers with a known number of axes");
        }
        OnnxInput input{info.name(), type->kind};
        for (const auto& axis : info.type().tensor_type().shape().dim()) {
            input.shape.push_back(std::max<Index>(axis.dim_value(), 0));
            input.freeNames.push_back(axis.dim_param());
        }
        return input;
    }

    std::string externalBytes(const Proto& proto, std::size_t size, const Place& place) const {
        fs::path location;
        std::uintmax_t offset = 0;
        for (const onnx::StringStringEntryProto& entry : proto.external_data()) {
            const std::string& text = entry.value();
            if (entry.key() == "location") {
                location = fs::path(text).lexically_normal();
            } else if (entry.key() == "offset" &&
                       std::from_chars(text.data(), text.data() + text.size(), offset).ec !=
                           std::errc()) {
                fail(place, "expected a number as its offset, found \"{}\"", text);
            }
        }
        if (location.empty() || location.is_absolute() || *location.begin() == "..") {
            fail(place, "its data must lie in or below the model's folder, found \"{}\"",
                 location.string());
        }
        const fs::path file = m_file.parent_path() / location;
        std::error_code error;
        const std::uintmax_t available = fs::file_size(file, error);
        if (error) {
            fail(place,
                 "cannot read {}, which holds the weights and must stay beside the model: {}",
                 file.string(), error.message());
        }
        if (offset > available || size > available - offset) {
            fail(place, "{} is cut short: expected {} bytes from byte {} on, but it has {} in all",
                 file.string(), size, offset, available);
        }
        std::string bytes(size, '\0');
        std::ifstream stream(file, std::ios::binary);
        if (!stream.seekg(static_cast<std::streamoff>(offset))
                 .read(bytes.data(), static_cast<std::streamsize>(size))) {
            fail(place, "cannot read {}", file.string());
        }
        return bytes;
    }

    OnnxTensor tensor(const Proto& proto) const {
        const Place place = m_place.in(fmt::format("tensor \"{}\"", proto.name()));
        const OnnxElement* type = elementType(proto.data_type());
        const Shape shape(proto.dims().begin(), proto.dims().end());
        if (type == nullptr) {
            fail(place, "its element type ({}) is not a plain number", proto.data_type());
        }
        if (std::ranges::any_of(shape, [](Index size) { return size < 0; })) {
            fail(place, "its shape {} has a negative size", shapeText(shape));
        }
        const auto count = static_cast<std::size_t>(elementCount(shape));
        if (count > 100'000) {
            requireMemory(20.0 * static_cast<double>(count), place, "it");
        }
        Numbers values;
        if (proto.data_location() == Proto::EXTERNAL) {
            values = type->unpack(externalBytes(proto, count * type->bytes, place));
        } else {
            values = type->unpack(proto.raw_data());
            const auto append = [&](const auto& field) {
                values.insert(values.end(), field.begin(), field.end());
            };
            append(proto.float_data());
            append(proto.double_data());
            append(proto.int32_data());
            append(proto.int64_data());
            append(proto.uint64_data());
        }
        if (values.size() != count) {
            fail(place, "expected {} numbers for its shape {}, found {}", count, shapeText(shape),
                 values.size());
        }
        if (type->fromBits != nullptr) {
            for (double& value : values) {
                value = type->fromBits(value >= 0 && value < 65536 ? std::uint16_t(value) : 0x7E00);
            }
        }
        const bool masks =
            std::ranges::any_of(values, [](double x) { return !(std::abs(x) < 1e9); });
        return {proto.name(), type->kind, shape, std::make_shared<Numbers>(std::move(values)),
                masks};
    }

    OnnxAttribute attribute(const onnx::AttributeProto& proto, const Inlining& names, int depth) {
        OnnxAttribute result;
        result.numbers.assign(proto.ints().begin(), proto.ints().end());
        result.numbers.insert(result.numbers.end(), proto.floats().begin(), proto.floats().end());
        result.strings.assign(proto.strings().begin(), proto.strings().end());
        const auto type = proto.type();
        if (type == onnx::AttributeProto::FLOAT || type == onnx::AttributeProto::FLOATS) {
            result.kind = Kind::Real;
        }
        if (type == onnx::AttributeProto::FLOAT) {
            result.numbers = {proto.f()};
        } else if (type == onnx::AttributeProto::INT) {
            result.numbers = {static_cast<double>(proto.i())};
        } else if (type == onnx::AttributeProto::STRING) {
            result.strings = {proto.s()};
        } else if (proto.has_t()) {
            result.tensor = tensor(proto.t());
        } else if (proto.has_g()) {
            result.graph = std::make_shared<OnnxGraph>(graph(proto.g(), names, depth + 1));
        }
        return result;
    }

    void addNode(const onnx::NodeProto& proto, const Inlining& names, int depth, OnnxGraph& to) {
        if (depth > kDeepestNesting || ++m_nodes > kMostNodes) {
            fail(m_place, "it has more than {} nodes, or nests them more than {} deep", kMostNodes,
                 kDeepestNesting);
        }
        const bool standard = proto.domain().empty() || proto.domain() == "ai.onnx";
        OnnxNode node{proto.name(), (standard ? "" : proto.domain() + "::") + proto.op_type()};
        const std::string scopes = noteOf(proto, kNodeNotesField, "pkg.torch.onnx.name_scopes");
        node.scope = names.caller != nullptr ? names.caller->scope
                     : scopes.empty()        ? scopeOfNodeName(proto.name())
                                             : scopeOfNameScopes(scopes);
        node.torchCall = names.caller != nullptr ? names.caller->torchCall
                         : m_own                 ? proto.doc_string()
                                 : noteOf(proto, kNodeNotesField, "pkg.torch.onnx.fx_node");
        for (const std::string& name : proto.input()) {
            node.inputs.push_back(names.rename(name));
        }
        for (const std::string& name : proto.output()) {
            node.outputs.push_back(names.rename(name));
        }
        for (const onnx::AttributeProto& each : proto.attribute()) {
            if (each.ref_attr_name().empty()) {
                node.attributes[each.name()] = attribute(each, names, depth);
            } else if (names.caller && names.caller->attributes.contains(each.ref_attr_name())) {
                node.attributes[each.name()] = names.caller->attributes.at(each.ref_attr_name());
            }
        }
        const auto function = m_functions.find({node.op, newerFields(proto, kNodeOverloadField)});
        if (function != m_functions.end()) {
            addCall(*function->second, std::move(node), depth, to);
        } else {
            to.nodes.push_back(std::move(node));
        }
    }

    void addCall(const onnx::FunctionProto& function, OnnxNode caller, int depth, OnnxGraph& to) {
        for (const std::string& bytes : newerFields(function, kFunctionDefaultsField)) {
            onnx::AttributeProto fallback;
            if (!fallback.ParseFromString(bytes)) {
                fail(m_place, "the function \"{}\" is damaged", function.name());
            }
            caller.attributes.try_emplace(fallback.name(), attribute(fallback, {}, depth));
        }
        Inlining inner{fmt::format("call:{}/", m_nodes), {}, &caller};
        for (std::size_t i = 0; const std::string& name : function.input()) {
            inner.outerNames[name] = i < caller.inputs.size() ? caller.inputs[i++] : "";
        }
        for (int i = 0; i < function.output_size() && i < std::ssize(caller.outputs); ++i) {
            if (!caller.outputs[i].empty()) {
                inner.outerNames[function.output(i)] = caller.outputs[i];
            }
        }
        for (const onnx::NodeProto& node : function.node()) {
            addNode(node, inner, depth + 1, to);
        }
    }

    fs::path m_file;
    Place m_place;
    bool m_own;
    /// By name and overload.
    std::map<std::pair<std::string, Names>, const onnx::FunctionProto*> m_functions;
    std::size_t m_nodes = 0;
};

} // namespace

std::optional<Kind> kindOfElement(Index number) {
    const OnnxElement* type = elementType(number);
    return type != nullptr ? std::optional(type->kind) : std::nullopt;
}

OnnxModel readOnnx(const fs::path& file) {
    refuseSavedModel(file);
    const google::protobuf::LogSilencer silence;
    OnnxModel model;
    onnx::ModelProto proto;
    {
        const std::string bytes = readFile(file, kMostFileBytes);
        requireMemory(static_cast<double>(bytes.size()), {file.string()}, "the model");
        if (!proto.ParseFromString(bytes) || !proto.has_graph()) {
            fail({file.string()}, "this is not an ONNX model, or it is damaged or cut short");
        }
        // The keys of the notes that the optimizer leaves on whatever it has changed.
        model.optimized = bytes.find("pkg.onnxscript.optimizer") != bytes.npos ||
                          bytes.find("pkg.onnxscript.rewriter") != bytes.npos;
    }
    for (const onnx::OperatorSetIdProto& set : proto.opset_import()) {
        if (set.domain().empty() || set.domain() == "ai.onnx") {
            model.opset = set.version();
        }
    }
    model.graph = ProtoReader(file, proto).graph(proto.graph(), {}, 0);
    const std::string signature =
        noteOf(proto.graph(), kGraphNotesField, "pkg.torch.export.ExportedProgram.graph_signature");
    model.roles = rolesOfSignature(signature);
    model.exporter = model.roles || model.optimized ? Exporter::NewerTorch : exporterOf(proto);
    if (proto.producer_name() == kOwnProducer) {
        model.roles.emplace();
        for (const Proto& tensor : proto.graph().initializer()) {
            model.roles->emplace(tensor.name(), tensor.doc_string() == kOwnParameter
                                                    ? Role::Parameter
                                                    : Role::Buffer);
        }
    }
    for (const auto& buffer : model.roles.value_or(std::map<std::string, Role>())) {
        const auto& kept = model.graph.initializers;
        if (buffer.first.ends_with(".running_var") &&
            std::ranges::find(kept, buffer.first, &OnnxTensor::name) == kept.end()) {
            model.optimized = true;
        }
    }
    return model;
}

} // namespace thaw::importer
