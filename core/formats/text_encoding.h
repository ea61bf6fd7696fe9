#pragma once

#include "core/base/error.h"

#include <string>
#include <string_view>

namespace thaw {

/// A text file's bytes as UTF-8 with "\n" for every line end and no byte-order mark. Takes UTF-8,
/// UTF-16 and UTF-32 of either byte order, and reads other bytes as Windows-1252. Throws if they
/// are not text.
std::string decodeText(std::string_view bytes, const Place& place);

bool isUtf8(std::string_view bytes);

} // namespace thaw
