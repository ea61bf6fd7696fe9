#pragma once

#include "core/onnx/conversion.h"
#include "core/onnx/import.h"

namespace thaw::importer {

/// Converts the model again with other sizes; nothing if it cannot be.
using Reconvert = std::function<std::optional<ImportedModel>(const Sizing&)>;

/// Layers may have sizes written into them. So the model is converted with other sizes too, and
/// only those that give the very same layers stay free: the rest go into `shapes` under [model].
/// Throws if the layers depend on the size of the batch.
void settleSizes(ImportedModel& model, const Conversion& conversion, const Reconvert& reconvert);

} // namespace thaw::importer
