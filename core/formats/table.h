#pragma once

#include "core/base/progress.h"
#include "core/formats/byte_source.h"
#include "core/formats/cell_text.h"
#include "core/formats/table_layout.h"

#include <map>

namespace thaw {

/// The cells of a table as a spreadsheet saves it: with any common separator and line end, a title
/// above it, empty rows within and totals below. Its rows are the examples alone, from 0. Errors
/// count rows as a spreadsheet shows them.
class Table {
public:
    /// The rows that are no examples, as a spreadsheet counts them.
    struct PassedOver {
        std::vector<Index> titles;
        std::vector<Index> empty;   ///< Between examples.
        std::vector<Index> headers; ///< That repeat the first.
        std::vector<Index> totals;
        std::vector<Index> notes;
        std::vector<Index> overlong; ///< Examples with cells to the right of the last heading.
    };

    /// Text, gzipped or not, or a workbook.
    Table(const std::filesystem::path& file, const TableOptions& options,
          const Progress& progress = {});
    /// Text.
    Table(ByteSource& source, const TableOptions& options, const Progress& progress = {});

    const Place& place() const { return m_place; }
    const Names& header() const { return m_layout.header; }
    bool hasHeader() const { return m_layout.hasHeader; }
    char separator() const { return m_layout.separator; }
    /// Of a workbook, with the one that was read first.
    const Names& sheets() const { return m_sheets; }
    const PassedOver& passedOver() const { return m_passedOver; }
    Index rowCount() const { return std::ssize(m_rows); }

    bool hasColumn(std::string_view name) const;
    /// The column of that name, whatever its letter case and spacing.
    std::size_t column(std::string_view name) const;

    /// Without quotes and surrounding spaces.
    std::string_view cell(Index row, std::size_t column) const {
        const std::uint32_t* ends = m_ends.data() + static_cast<std::size_t>(row) * header().size();
        const std::uint32_t first = column == 0 ? 0 : ends[column - 1];
        return {m_text.data() + m_rows.begin()[row].start + first, ends[column] - first};
    }

    CellType type(Index row, std::size_t column) const {
        return m_types.empty() ? CellType::Text
                               : m_types[static_cast<std::size_t>(row) * header().size() + column];
    }

    /// What is stored as a number reads in one way only.
    CellNumber number(Index row, std::size_t column) const;

    /// Where the table lies if `row` is a note above or below it. Nothing if it cannot be one.
    std::optional<CellRange> rangeWithout(Index row) const;
    /// That, as the end of a refusal.
    std::string rangeAdvice(Index row) const;
    /// The cells from the header to the row `bottom` of the sheet.
    CellRange rangeDownTo(Index bottom) const;

    /// The row as a spreadsheet counts it.
    Index sheetRow(Index row) const { return m_rows.begin()[row].number; }
    Place placeOf(Index row, std::size_t column) const;

private:
    struct Row {
        std::size_t start = 0;
        Index number = 0;
    };

    void readText(const TableOptions& options, const Progress& progress);
    void nameColumns(const TableOptions& options);
    void readRows(Records& record, std::size_t mostRows, const TableOptions& options,
                  const Progress& progress);
    void append(const Records& record);
    void finishRows(const TableOptions& options);
    Place placeOfRow(Index number) const;

    Place m_place;
    Names m_sheets;
    std::string m_text; ///< Once it is read: the cells, one straight after another.
    std::size_t m_textUsed = 0;
    TableLayout m_layout;
    std::vector<Index> m_columns; ///< As a spreadsheet counts them.
    std::multimap<std::string, std::size_t> m_columnsByFoldedName;
    std::vector<Row> m_rows;
    std::vector<std::uint32_t> m_ends; ///< Of each cell, from the start of its row.
    std::vector<CellType> m_types;     ///< Of each cell of a sheet.
    PassedOver m_passedOver;
    /// The first row that ends early, and its cells. Only a closing row may.
    std::optional<std::pair<Index, std::size_t>> m_shortRow;
};

/// Whether a file is a table, which is any that is not an array. Its ending does not count.
bool isTableFile(const std::filesystem::path& file);

} // namespace thaw
