#pragma once

#include "core/data/field_info.h"
#include "core/experiment/experiment.h"
#include "core/session/run_export.h"

namespace thaw {

struct OnnxExport {
    std::string bytes;
    Names warnings;
};

/// The model as in validation, up to the layer or submodel `output`, with a free batch size. It
/// takes its fields before their scaling and gives what `predict` does: without `output`, the last
/// layer in its target's units.
OnnxExport onnxOf(const Experiment& experiment, const DataInfo& data, const TensorMap& weights,
                  const std::string& output = "");

/// Writes that for a moment of a run.
Exported exportOnnx(const RunMoment& moment, const std::filesystem::path& file,
                    const std::string& output = "", const RunOptions& options = {});

/// The layer types that have an export.
Names exportableLayers();

} // namespace thaw
