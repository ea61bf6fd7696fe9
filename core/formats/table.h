#pragma once

#include "core/base/progress.h"
#include "core/base/tensor.h"
#include "core/formats/byte_source.h"
#include "core/formats/csv_records.h"
#include "core/formats/table_layout.h"

#include <map>

namespace thaw {

/// A table as a spreadsheet saves it: any common encoding, separator, decimal mark and line end,
/// with a title above it and empty rows within. What could be read in two ways is refused. Errors
/// count rows as a spreadsheet shows them.
class Table {
public:
    struct Labels {
        Names names;                  ///< Each label once, in the order of first appearance.
        std::vector<Place> firstSeen; ///< Of each name.
        Floats values;                ///< For each row, an index into `names`.
    };

    Table(ByteSource& source, const TableOptions& options, Progress progress = {});

    const Names& header() const { return m_layout.header; }
    Index rowCount() const { return m_rowCount; }

    /// The column of that name, whatever its letter case and spacing.
    std::size_t column(std::string_view name) const;

    /// Visits each row of examples. It has at least as many cells as the header.
    void forEachRow(const std::function<void(const CsvRecords&)>& visit) const;

    /// Rows by columns.
    Tensor numbers(const std::vector<std::size_t>& columns) const;

    Labels labels(std::size_t column) const;

private:
    class NumberReader;

    void checkWidth(const CsvRecords& record) const;
    void countRows();
    Place placeOf(const CsvRecords& record) const;
    Place placeOf(const CsvRecords& record, std::size_t column) const;

    Place m_place;
    Progress m_progress;
    std::string m_text;
    char m_decimal;
    TableLayout m_layout;
    std::multimap<std::string, std::size_t> m_columnsByFoldedName;
    Index m_rowCount = 0;
};

} // namespace thaw
