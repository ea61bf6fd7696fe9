#include "core/onnx/initializers.h"

#include "core/onnx/source_names.h"

#include <algorithm>
#include <cmath>

namespace thaw::importer {

Initializers::Initializers(const OnnxModel& model) : m_model(model) {
    static const std::set<std::string_view> kWeighted = {"Conv", "ConvTranspose", "Gemm", "MatMul",
                                                         "BatchNormalization"};
    static const std::set<std::string_view> kSet = {"Resize",  "Upsample", "Range",
                                                    "Dropout", "Pad",      "Mod"};
    std::set<std::string> products;
    for (const OnnxNode& node : model.graph.nodes) {
        if (node.op == "MatMul") {
            products.insert(node.outputs.begin(), node.outputs.end());
        }
        if (node.op == "Add" && node.inputs.size() == 2 && products.contains(node.inputs[0])) {
            m_biases.insert(node.inputs[1]);
        }
        const bool all = node.op == "Range" || node.op == "Mod";
        for (std::size_t i = all ? 0 : 1; i < node.inputs.size(); ++i) {
            if (kWeighted.contains(node.op)) {
                m_weights.insert(node.inputs[i]);
            } else if (kSet.contains(node.op)) {
                m_settings.insert(node.inputs[i]);
            }
        }
    }
    m_fromKeras = model.roles &&
                  std::ranges::none_of(model.graph.initializers, [&](const OnnxTensor& tensor) {
                      const auto role = model.roles->find(tensor.name);
                      return role != model.roles->end() && role->second == Role::Parameter;
                  });
    // A simplifier makes initializers of the Constant nodes too, whose names start with a slash.
    m_allFromState = model.exporter == Exporter::OlderTorch &&
                     std::ranges::none_of(model.graph.initializers, [](const OnnxTensor& tensor) {
                         return tensor.name.starts_with('/');
                     });
}

Role Initializers::roleOf(const OnnxTensor& tensor) const {
    const bool lifted = m_fromKeras && tensor.name.starts_with("lifted_tensor_");
    if (m_model.roles && m_model.roles->contains(tensor.name) && !lifted) {
        return m_model.roles->at(tensor.name);
    }
    const Numbers& values = *tensor.values;
    const bool named = isAuthorsName(m_model, tensor.name);
    if (!isReal(tensor.kind) || values.empty() || m_settings.contains(tensor.name) ||
        tensor.masks) {
        return named ? Role::Buffer : Role::Constant;
    }
    const bool varied = std::ranges::adjacent_find(values, std::not_equal_to()) != values.end();
    const bool vector = tensor.shape.size() == 1 && (lifted || m_biases.contains(tensor.name));
    return named || m_allFromState || varied || vector || m_weights.contains(tensor.name)
               ? Role::Parameter
               : Role::Constant;
}

View Initializers::add(const OnnxTensor& tensor, Net& net) const {
    const Role role = roleOf(tensor);
    OnnxTensor kept = tensor;
    if (role == Role::Constant || !isAuthorsName(m_model, tensor.name)) {
        kept.name.clear();
    }
    const bool real = isReal(tensor.kind);
    return net.stored(kept, role == Role::Parameter && real ? "parameter" : "constant",
                      role != Role::Constant && real);
}

} // namespace thaw::importer
