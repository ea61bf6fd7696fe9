#pragma once

#include "core/base/shape.h"
#include "core/formats/workbook.h"
#include "core/formats/xml.h"

namespace thaw {

/// Collects the cells of a sheet, which must come in order.
class SheetCells {
public:
    static constexpr Index kMostRows = Index{1} << 24;
    static constexpr Index kMostColumns = 16384;

    SheetCells(const std::filesystem::path& file, const Progress& progress);

    /// Rows and columns count from 0.
    void set(Index row, Index column, std::string_view cell);
    std::string text() const;

private:
    struct Row {
        std::string text;
        Index cells = 1;
    };

    Place m_place;
    const Progress& m_progress;
    std::vector<Row> m_rows;
    Index m_width = 1;
    double m_bytes = 0;
    double m_bytesChecked = 0;
};

/// Reads one part of a workbook, unless it has none of that name. Returns whether it has.
bool readWorkbookPart(const std::filesystem::path& file, const std::string& part,
                      const XmlVisitor& visitor);

/// The whole number in an attribute, or else `fallback`.
Index wholeNumberOr(std::string_view text, Index fallback);

Names xlsxSheetNames(const std::filesystem::path& file);
void readXlsxSheet(const std::filesystem::path& file, const std::string& sheet, SheetCells& cells);

Names odsSheetNames(const std::filesystem::path& file);
void readOdsSheet(const std::filesystem::path& file, const std::string& sheet, SheetCells& cells);

} // namespace thaw
