#pragma once

#include "core/formats/table.h"

namespace thaw {

/// The most rows of totals, and the most footnotes.
constexpr Index kMostClosingRows = 8;

/// How many rows are left without those at the end that hold one remark and nothing else.
Index rowsAboveFootnotes(const Table& table);

/// How many rows are left without those at the end whose numbers sum up the others. Throws
/// Undecided where that may well be chance.
Index rowsAboveTotals(const Table& table, const TableOptions& options);

} // namespace thaw
