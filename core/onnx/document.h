#pragma once

#include "core/onnx/conversion.h"
#include "core/onnx/import.h"
#include "core/onnx/naming.h"

namespace thaw::importer {

constexpr const char* kWeightsFile = "weights.safetensors";

/// Fills in all but the warnings: the model, with placeholder data and a loss for each output.
ImportedModel describe(const std::string& title, const Conversion& conversion, Naming& naming);

} // namespace thaw::importer
