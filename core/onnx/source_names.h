#pragma once

#include "core/onnx/onnx_model.h"

#include <map>
#include <string>
#include <string_view>

/// What can be learnt of the source model from the names and notes that exporters write.
namespace thaw::importer {

/// Whether a layer, a field or a variable may bear it.
bool isUsableName(std::string_view name);

/// Whether an initializer's name is usable, and the model's author chose it, not the exporter.
bool isAuthorsName(const OnnxModel& model, const std::string& name);

/// "layer1.0.conv1" of "/layer1/layer1.0/conv1/Conv".
std::string scopeOfNodeName(std::string_view nodeName);

/// "layer1.0" of "['', 'layer1', 'layer1.0', 'add']".
std::string scopeOfNameScopes(std::string_view nameScopes);

/// The tensors in the signature of an exported PyTorch program; nothing if it is no such text.
std::optional<std::map<std::string, Role>> rolesOfSignature(std::string_view signature);

/// The arguments, as Python, if the node comes from a call of this function of `aten`.
std::optional<Names> torchArguments(const OnnxNode& node, std::string_view function);

/// "fc" of "fc_1": the older exporter numbers the further calls of a module.
std::string_view withoutNumber(std::string_view name);

} // namespace thaw::importer
