#pragma once

#include "core/formats/array.h"

namespace thaw {

/// Whether these first four bytes begin an IDX file, the format of MNIST.
bool isIdxStart(std::string_view start);

ArrayHeader readIdxHeader(ByteSource& source);

} // namespace thaw
