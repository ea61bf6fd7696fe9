#pragma once

#include "core/base/names.h"
#include "core/base/progress.h"
#include "core/formats/byte_source.h"
#include "core/formats/csv_records.h"
#include "core/tensor/tensor.h"

#include <optional>

namespace thaw {

/// A table with a header, as a spreadsheet saves it: any common encoding, separator, decimal mark
/// and line end, with a title above it and empty rows within. What could be read in two ways is
/// refused. Errors count rows as a spreadsheet shows them.
class Table {
public:
    struct Options {
        char separator = 0; ///< 0: found from the text.
        char decimal = 0;   ///< 0: found from the numbers.
        Names wanted;       ///< Columns that the header is known to have, which helps to find it.
    };

    struct Labels {
        Names names;   ///< Each label once, in the order of first appearance.
        Floats values; ///< For each row, an index into `names`.
        std::vector<Place> firstSeen;
    };

    Table(ByteSource& source, const Options& options, Progress progress = {});

    /// The names of the columns, without stray spaces. One that has none is "column N".
    const Names& header() const { return m_header; }
    Index rowCount() const { return m_rowCount; }

    /// The first rows as text, each as wide as the header.
    std::vector<Names> firstRows(Index count) const;

    /// For each column, whether most of its first cells are numbers.
    std::vector<bool> numericColumns() const;

    /// The column of that name, whatever its letter case and spacing. Throws at `asker`.
    std::size_t column(std::string_view name, const Place& asker = {}) const;

    /// Rows by columns.
    Tensor numbers(const std::vector<std::size_t>& columns) const;

    Labels labels(std::size_t column) const;

private:
    template <typename Visit>
    void forEachRow(Index most, Visit visit) const;
    Place placeOf(const CsvRecords& record, std::size_t column) const;
    std::string_view filledCell(const CsvRecords& record, std::size_t column) const;
    char decimalMark(const std::vector<std::size_t>& columns) const;

    Place m_place;
    Progress m_progress;
    std::string m_text;
    char m_separator = ',';
    char m_decimal = 0;
    Index m_headerRow = 0;
    Names m_header;
    std::size_t m_leastCells = 0;
    Index m_rowCount = 0;
};

/// Whether a file's name ends as a table's does: .csv, .tsv, .tab or .txt, gzipped or not.
bool isTableName(const std::filesystem::path& file);

/// The ending of a file's name in lower case, such as ".png".
std::string endingOf(const std::filesystem::path& file);

} // namespace thaw
