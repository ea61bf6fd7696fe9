#pragma once

#include "core/formats/array.h"

namespace thaw {

constexpr std::string_view kNpyMark = "\x93NUMPY";

/// Versions 1 to 3, with booleans, integers or floats in either byte order and either axis order.
ArrayHeader readNpyHeader(ByteSource& source);

/// Writes float32, atomically.
void writeNpy(const std::filesystem::path& file, const Tensor& tensor);

} // namespace thaw
