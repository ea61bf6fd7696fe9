#pragma once

#include "core/base/error.h"
#include "core/base/names.h"
#include "core/base/progress.h"
#include "core/formats/records.h"

#include <filesystem>
#include <memory>

namespace thaw {

/// Whether it is an .xlsx or .ods workbook, by its contents.
bool isWorkbook(const std::filesystem::path& file);

/// Those that are not hidden come first.
Names sheetNames(const std::filesystem::path& file);

/// The cells of a sheet that hold something. A number is written so that it reads back exactly, a
/// date as in ISO 8601, and a formula gives the result that is stored with it.
class Sheet {
public:
    static constexpr Index kMostRows = Index{1} << 24;
    static constexpr Index kMostColumns = 16384;

    /// Keeps what lies in `range`. `progress` must outlive it.
    Sheet(const std::filesystem::path& file, const std::string& name, const CellRange& range,
          const Progress& progress);

    /// For the readers of the formats. Cells come in order, and count from 1.
    void set(Index row, Index column, std::string_view text, CellType type);

    /// The columns that hold something, which are the only ones in its records.
    const std::vector<Index>& columns() const { return m_columns; }
    std::unique_ptr<Records> records() const;
    std::size_t textSize() const { return m_text.size(); }
    /// How many rows hold something.
    std::size_t rowCount() const { return m_rowCount; }

private:
    class Rows;
    struct Cell {
        std::size_t end = 0; ///< Of its text.
        std::int32_t row = 0;
        std::int16_t column = 0;
        CellType type = CellType::Text;
    };

    Place m_place;
    CellRange m_range;
    const Progress& m_progress;
    std::string m_text;
    std::vector<Cell> m_cells;
    std::vector<Index> m_columns;
    std::size_t m_rowCount = 0;
    std::size_t m_bytesChecked = 0;
};

} // namespace thaw
