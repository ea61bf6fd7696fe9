#pragma once

#include "core/base/value.h"

#include <optional>
#include <string>
#include <string_view>

namespace thaw {

/// Sixteen hexadecimal digits: the upper half of the 128-bit XXH3 hash.
std::string textChecksum(std::string_view text);

/// A table as a line of JSON, whose last key is a checksum of all the bytes before it.
std::string sealedLine(const Value& table);

/// The table in a line that `sealedLine` wrote, or nothing if a byte of it has changed.
std::optional<Value> unsealLine(std::string_view line, const std::string& file);

} // namespace thaw
