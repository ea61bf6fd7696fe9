#pragma once

#include "core/tensor/tensor.h"

#include <filesystem>
#include <map>
#include <string>

namespace thaw {

struct TensorFile {
    TensorMap tensors; ///< Whatever their type in the file, as float32.
    std::map<std::string, std::string> metadata;
};

/// Checks every offset before it is used.
TensorFile readSafetensors(const std::filesystem::path& file);

/// Writes float32 tensors, atomically. The same contents give the same bytes.
void writeSafetensors(const std::filesystem::path& file, const TensorFile& contents);

} // namespace thaw
