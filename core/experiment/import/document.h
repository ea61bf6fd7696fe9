#pragma once

#include "core/experiment/import/conversion.h"
#include "core/experiment/import/import.h"
#include "core/experiment/import/naming.h"

namespace thaw::importer {

constexpr const char* kWeightsFile = "weights.safetensors";

/// Fills in all but the warnings: the model, with placeholder data and a loss for each output.
ImportedModel describe(const std::string& title, const Conversion& conversion, Naming& naming);

} // namespace thaw::importer
