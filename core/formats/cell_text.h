#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace thaw {

/// What a cell is worth under each of the two decimal marks.
struct CellNumber {
    std::optional<double> withPoint;
    std::optional<double> withComma;
    bool grouped = false; ///< Whether a reading takes a point or comma to part thousands.

    bool isNumber() const { return withPoint || withComma; }

    /// As "1,234" is.
    bool ambiguous() const { return withPoint && withComma && *withPoint != *withComma; }
};

/// Takes signs, exponents, marks between thousands, and true and false. Never gives NaN or
/// infinity.
CellNumber readCellNumber(std::string_view text);

/// Text with accents composed, so that it compares equal whichever system wrote it.
std::string composedText(std::string_view text);

/// What is left of a name without letter case, width forms and runs of spaces.
std::string foldedText(std::string_view text);

/// The columns that UTF-8 text fills in a terminal.
std::size_t terminalColumns(std::string_view text);

/// The longest start of `text` that fits in so many columns of a terminal.
std::string_view fittedToColumns(std::string_view text, std::size_t columns);

/// For messages: in quotes, on one line, and shortened if it is long.
std::string quotedCell(std::string_view text);

/// Text as a cell to be written. It is quoted where any spreadsheet might split it, and never
/// starts as a formula does.
std::string csvCell(std::string_view text);

} // namespace thaw
