#pragma once

#include "core/base/tensor.h"
#include "core/data/field_info.h"
#include "core/formats/table_numbers.h"

// What a table's column holds, and which of training's columns it is.

namespace thaw {

/// A column's cells as text, with accents composed.
struct ColumnTexts {
    Names values;                 ///< Each once, in the order in which they come.
    std::vector<Index> firstRows; ///< Of each value.
    Floats ofRow;                 ///< An index into `values`, or NaN for a gap.
    Index gaps = 0;
};

/// A word such as "NA" is a gap if `wordsAreGaps`, unless the options list the gaps.
ColumnTexts readTexts(const Table& table, std::size_t column, const CellOptions& options,
                      bool wordsAreGaps);

/// Whether it has no name and only numbers the rows, as pandas and R write it.
bool holdsRowNumbers(const Table& table, std::size_t column);

/// The heading and cells of each column that is not `used`, has no fractions, and tells most rows
/// apart.
std::vector<std::pair<std::string, Names>> identifyingColumns(const Table& table,
                                                              const Names& used);

/// Throws if the texts are measurements with a unit, such as "1.5 kg", and so no categories.
void requireNoUnit(const Table& table, std::size_t column, const ColumnTexts& texts);

/// For each of training's columns, its heading in the table of a field with these keys. Empty for
/// one that training left out.
Names headingsLike(const std::vector<ColumnInfo>& trained, const Value& keys);

} // namespace thaw
