#pragma once

#include <filesystem>

namespace thaw {

/// If the file is a model as PyTorch or Keras saves it, throws an Error that shows the way in.
void refuseSavedModel(const std::filesystem::path& file);

} // namespace thaw
