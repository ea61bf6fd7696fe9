#pragma once

#include "core/base/error.h"
#include "core/base/names.h"

#include <span>

namespace thaw {

/// What the user's names for columns say of a table's first row.
enum class NamedColumns { Nothing, Headings, Positions };

/// Whether the first of a table's first `rows` holds headings. Throws Undecided if it may as well
/// be an example.
bool startsWithHeader(std::span<const Names> rows, NamedColumns named, const Place& place);

} // namespace thaw
