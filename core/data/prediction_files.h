#pragma once

#include "core/base/progress.h"
#include "core/base/tensor.h"
#include "core/data/field_info.h"
#include "core/experiment/data_spec.h"

#include <filesystem>

namespace thaw {

/// Reads `file` as examples of the field `name`, treated as its training data was: the same
/// columns, image size, shape, scale and statistics. It may be an array, a table, or an image or
/// a sound or a folder of them. `stored` is a run's description of its data. If that is empty,
/// the training data is read, but only for a field that needs its statistics or class names.
Tensor loadPredictionInput(const DataSpec& spec, const DataInfo& stored, const std::string& name,
                           const std::filesystem::path& file, const Progress& progress = {},
                           int threads = 0);

/// Throws unless the file's ending is .npy, .csv or .safetensors.
void checkPredictionFile(const std::filesystem::path& file);

/// Writes a model's output, atomically. `name` names the tensor or the columns.
void writePrediction(const std::filesystem::path& file, const std::string& name,
                     const Tensor& output);

} // namespace thaw
