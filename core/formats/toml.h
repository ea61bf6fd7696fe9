#pragma once

#include "core/base/value.h"

#include <string>
#include <string_view>

namespace thaw {

/// The most bytes of TOML, and the most levels of tables and lists within each other.
constexpr std::size_t kMostTomlBytes = std::size_t{64} << 20;
constexpr int kMostNesting = 64;

/// Reads TOML as it was saved: in UTF-8 or what its byte-order mark says, with any line
/// end. Each value knows its line in `file`. Dates and times become strings.
Value parseToml(std::string_view bytes, const std::string& file);

/// Throws unless the values of a TOML or JSON text, which take far more than it, fit in memory.
void requireRoomForValues(std::string_view text, const Place& place);

/// A value on one line: `{ name = "a", shape = [1, 2] }`.
std::string inlineToml(const Value& value);

/// A key, in quotes if it needs them.
std::string tomlKey(std::string_view key);

} // namespace thaw
