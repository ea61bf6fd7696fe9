#pragma once

#include "core/base/error.h"

#include <string>
#include <string_view>

namespace thaw {

/// Bytes as UTF-8 with "\n" for every line end. They are in the encoding that their byte-order mark
/// says, or else in `encoding`. Throws Undecided, with the line, at bytes that are not.
std::string decodeText(std::string bytes, const Place& place, const std::string& encoding);

/// The same for a file that has no way to state an encoding, and so is UTF-8.
std::string decodeText(std::string_view bytes, const Place& place);

/// Whether iconv knows the name.
bool isEncoding(const std::string& name);

/// Whether they are UTF-8 without a zero byte.
bool isUtf8(std::string_view bytes);

} // namespace thaw
