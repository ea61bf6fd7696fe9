#pragma once

#include <charconv>
#include <cmath>
#include <optional>
#include <string>
#include <string_view>

namespace thaw {

/// What a cell is worth under each of the two decimal marks.
struct CellNumber {
    std::optional<double> withPoint;
    std::optional<double> withComma;

    bool isNumber() const { return withPoint || withComma; }

    /// As "1,234" is.
    bool ambiguous() const { return withPoint && withComma && *withPoint != *withComma; }
};

/// Takes signs, exponents, marks between thousands, currency and percent signs, negatives in
/// brackets, and true and false. Never gives NaN or infinity.
CellNumber readCellNumber(std::string_view text);

/// A finite number as a program writes it.
inline std::optional<double> plainNumber(std::string_view text) {
    double number = 0;
    const char* end = text.data() + text.size();
    const auto read = std::from_chars(text.data(), end, number);
    if (read.ptr != end || read.ec != std::errc{} || !std::isfinite(number)) {
        return std::nullopt;
    }
    return number;
}

/// Whether the point of such a number could part thousands, as that of "1.250" could.
bool mayPartThousands(std::string_view plain);

/// Whether it is empty, or a spreadsheet's error such as "#DIV/0!".
bool isGap(std::string_view cell);

/// Whether it is "NA" or another word for a gap, in a spelling that programs write.
bool isGapWord(std::string_view cell);

/// Whether it is either of those, in any letter case.
bool isGapAmongNumbers(std::string_view cell);

/// Text with accents composed, so that it compares equal whichever system wrote it.
std::string composedText(std::string_view text);

/// The same without letter case.
std::string caseFoldedText(std::string_view text);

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
