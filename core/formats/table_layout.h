#pragma once

#include "core/base/error.h"
#include "core/base/names.h"
#include "core/base/shape.h"

#include <optional>

namespace thaw {

/// What the user says of a table. The rest is found from its text.
struct TableOptions {
    char separator = 0;
    char decimal = 0;
    std::optional<bool> header;
    Names wanted; ///< Columns that the header is expected to have, which helps to find it.
};

struct TableLayout {
    char separator = ',';
    Index firstRow = 0;          ///< Of the numbers. Rows above it are the title and the header.
    Names header;                ///< Without stray spaces. A column that has no name is "column N".
    std::size_t headerCells = 0; ///< Counts the empty cells at the header's end too.
};

/// Finds the separator and the header from the first rows.
TableLayout findTableLayout(std::string_view text, const TableOptions& options, const Place& place);

} // namespace thaw
