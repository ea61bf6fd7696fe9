#pragma once

#include "core/base/error.h"
#include "core/base/names.h"
#include "core/formats/records.h"

#include <functional>
#include <memory>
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
    Names known;  ///< Further ones that it may have.
    std::optional<CellRange> range;

    bool operator==(const TableOptions&) const = default;
};

struct TableLayout {
    char separator = ',';
    Index topRow = 0; ///< The header, or else the first example.
    bool hasHeader = false;
    Names header;                ///< Without stray spaces. Empty for a column that has no name.
    std::size_t headerCells = 0; ///< Counts the empty cells at the header's end too.
};

/// Starts on the rows anew, as a separator splits them.
using RowsBy = std::function<std::unique_ptr<Records>(char separator)>;

/// Finds the separator and the header from the first rows.
TableLayout findTableLayout(const RowsBy& rowsBy, const TableOptions& options, const Place& place);

/// "column 1" for 0.
std::string namelessHeading(std::size_t column);

} // namespace thaw
