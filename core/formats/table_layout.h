#pragma once

#include "core/base/error.h"
#include "core/base/names.h"
#include "core/base/shape.h"

#include <optional>

namespace thaw {

/// What the user says of a table. The rest is found from its text.
struct TableOptions {
    char separator = 0;
    std::optional<bool> header;
    std::optional<bool> totals; ///< Whether its last rows may be totals.
    std::string encoding;
    std::string sheet;
    /// The encoding and the sheet were said of another file, and hold only where this one needs
    /// them.
    bool borrowed = false;
    Names wanted; ///< Columns that the header is expected to have, which helps to find it.

    bool operator==(const TableOptions&) const = default;
};

struct TableLayout {
    char separator = ',';
    Index firstRow = 0; ///< Of the examples. Rows above it are the title and the header.
    bool hasHeader = false;
    Names header;                ///< Without stray spaces. A column that has no name is "column N".
    std::size_t headerCells = 0; ///< Counts the empty cells at the header's end too.
};

/// Finds the separator and the header from the first rows.
TableLayout findTableLayout(std::string_view text, const TableOptions& options, const Place& place);

/// "column 1" for 0.
std::string namelessHeading(std::size_t column);

} // namespace thaw
