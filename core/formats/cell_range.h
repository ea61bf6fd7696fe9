#pragma once

#include "core/base/error.h"
#include "core/formats/records.h"

#include <optional>
#include <string>

namespace thaw {

/// "A5:F15", or "A5" for all from there on.
std::optional<CellRange> parseRange(std::string_view text);
std::string rangeText(const CellRange& range);

/// Throws Undecided: for `reason`, the table may lie in `likely`, or else in `other`.
[[noreturn]] void askForRange(const Place& place, std::string_view reason, const CellRange& likely,
                              const CellRange& other);

} // namespace thaw
