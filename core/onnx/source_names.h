#pragma once

#include <map>
#include <string>
#include <string_view>

/// What can be learnt of the source model from the names and notes that exporters write.
namespace thaw::importer {

/// Whether a layer, a field or a variable may bear it.
bool isUsableName(std::string_view name);

/// Whether it is usable, and the model's author chose it and not the exporter.
bool isAuthorsName(std::string_view name);

/// "layer1.0.conv1" of "/layer1/layer1.0/conv1/Conv".
std::string scopeOfNodeName(std::string_view nodeName);

/// "layer1.0" of "['', 'layer1', 'layer1.0', 'add']".
std::string scopeOfNameScopes(std::string_view nameScopes);

/// The buffers in the signature of an exported PyTorch program, and whether each is persistent.
std::map<std::string, bool> buffersOfSignature(std::string_view signature);

/// "fc" of "fc_1": the older exporter numbers the further calls of a module.
std::string_view withoutNumber(std::string_view name);

} // namespace thaw::importer
