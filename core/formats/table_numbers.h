#pragma once

#include "core/formats/table.h"

#include <span>

namespace thaw {

/// What the user says of a table's cells.
struct CellOptions {
    char decimal = 0;
    std::string date;
    std::optional<Names> missing; ///< Its texts.
    std::vector<double> missingNumbers;

    /// A number that reads in two ways is taken with a decimal point.
    bool isListedGap(std::string_view cell) const;
    bool isListedText(std::string_view cell) const;
    bool isListedNumber(double number) const;
};

/// One column, read as numbers as far as it holds any.
struct NumberColumn {
    std::size_t column = 0;
    /// How numbers or dates are written: a table's separator and decimal mark, or a date's format.
    /// If it is set beforehand, it decides what the cells leave open.
    std::string format;
    std::vector<double> values; ///< NaN for a gap or a word.
    std::vector<Index> words;   ///< The rows of the cells that are neither numbers nor gaps.
    Index gaps = 0;
    bool dates = false;

    Index numbers() const { return std::ssize(values) - std::ssize(words) - gaps; }
};

/// Fills in columns of which `column` is set. Dates become days since 1970. What can be read in
/// two ways is settled by the other cells of these columns, or else Undecided is thrown.
void readNumbers(const Table& table, std::span<NumberColumn> columns, const CellOptions& options,
                 const Progress& progress = {});

} // namespace thaw
