#pragma once

#include "core/base/value.h"

#include <string>
#include <string_view>

namespace thaw {

/// Reads JSON of at most 64 levels. Keys keep their order, and a table's entry that is null is
/// left out. Errors, and the values, name `file`.
Value parseJson(std::string_view text, const std::string& file);

/// On one line. Numbers read back exactly, and must be finite.
std::string jsonText(const Value& value);

} // namespace thaw
