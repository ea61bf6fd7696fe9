#pragma once

#include "core/base/names.h"

#include <optional>

namespace thaw {

/// Days since 1970, if the cell is a date in `format`, which is as strptime takes it. A time of
/// day may follow, and gives the fraction.
std::optional<double> readCellDate(std::string_view cell, const std::string& format);

/// The formats that are tried without being asked for. The first is that of ISO 8601.
const Names& usualDateFormats();

/// Whether one of those reads it.
bool isDateCell(std::string_view cell);
bool isNumberOrDate(std::string_view cell);

} // namespace thaw
