#pragma once

#include "core/base/names.h"

#include <string_view>

namespace thaw {

using NumberFunction = double (*)(double);

/// The types that a `cast` layer takes.
const Names& castTypes();

/// What becomes of a number that is stored in that type and read back.
NumberFunction castTo(std::string_view type);

/// The function of a `round` layer's `mode`.
NumberFunction roundingOf(std::string_view mode);

} // namespace thaw
