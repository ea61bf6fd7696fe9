#pragma once

#include "core/formats/table.h"

namespace thaw {

/// The most rows of totals, and the most footnotes.
constexpr Index kMostClosingRows = 8;

/// How many rows are left without those at the end that hold one remark and nothing else.
Index rowsAboveFootnotes(const Table& table);

/// Dates count too.
Index numbersInRow(const Table& table, Index row);

/// Whether a row below rows of numbers has none, and in columns of text only what no other has.
bool mayBeNote(const Table& table, Index row);

/// How many rows are left without those at the end whose numbers sum up the others. Throws
/// Undecided where that may well be chance.
Index rowsAboveTotals(const Table& table, const TableOptions& options);

} // namespace thaw
