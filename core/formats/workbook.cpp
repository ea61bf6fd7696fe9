#include "core/base/memory.h"
#include "core/base/text.h"
#include "core/formats/array.h"
#include "core/formats/csv_records.h"
#include "core/formats/text_encoding.h"
#include "core/formats/workbook_formats.h"
#include "core/formats/zip_archive.h"

#include <algorithm>
#include <charconv>

namespace thaw {

namespace {

bool hasMember(const std::filesystem::path& file, const std::string& member) {
    return openZipMember(file, member, "") != nullptr;
}

bool isXlsx(const std::filesystem::path& file) {
    return hasMember(file, "xl/workbook.xml");
}

} // namespace

class Sheet::Rows final : public Records {
public:
    explicit Rows(const Sheet& sheet) : m_sheet(sheet) {
        m_row = sheet.m_range.top - 1;
        m_cells.resize(std::max<std::size_t>(sheet.m_columns.size(), 1));
        m_types.resize(m_cells.size());
    }

    bool next() override {
        const std::vector<Cell>& all = m_sheet.m_cells;
        const std::vector<Index>& columns = m_sheet.m_columns;
        std::fill_n(m_cells.begin(), m_filledWidth, "");
        std::fill_n(m_types.begin(), m_filledWidth, CellType::Text);
        m_filledWidth = 0;
        const bool more = m_next < all.size();
        for (++m_row; m_next < all.size() && all[m_next].row == m_row; ++m_next) {
            const Cell& cell = all[m_next];
            const std::size_t first = m_next == 0 ? 0 : all[m_next - 1].end;
            m_filledWidth = static_cast<std::size_t>(
                std::ranges::upper_bound(columns, Index{cell.column}) - columns.begin());
            m_cells[m_filledWidth - 1] = {m_sheet.m_text.data() + first, cell.end - first};
            m_types[m_filledWidth - 1] = cell.type;
        }
        return more;
    }

    double shareRead() const override {
        return static_cast<double>(m_next) / static_cast<double>(m_sheet.m_cells.size() + 1);
    }

private:
    const Sheet& m_sheet;
    std::size_t m_next = 0;
};

Sheet::Sheet(const std::filesystem::path& file, const std::string& name, const CellRange& range,
             const Progress& progress)
    : m_place{file.string()}, m_range(range), m_progress(progress) {
    (isXlsx(file) ? readXlsxSheet : readOdsSheet)(file, name, *this);
}

void Sheet::set(Index row, Index column, std::string_view text, CellType type) {
    if (row < 1 || row > kMostRows || column < 1 || column > kMostColumns) {
        fail(m_place, "has a cell past row {} or column {}, which are the limits",
             grouped(kMostRows), grouped(kMostColumns));
    }
    const Cell last = m_cells.empty() ? Cell() : m_cells.back();
    if (row < last.row || (row == last.row && column <= last.column)) {
        fail(m_place.in(fmt::format("row {}", row)), "is damaged: its cells are out of order");
    }
    if (row < m_range.top || row > m_range.bottom || column < m_range.left ||
        column > m_range.right) {
        return;
    }
    m_text += type == CellType::Text ? trimmedCell(decodeText(text, m_place)) : text;
    if (m_text.size() == last.end) {
        return;
    }
    m_cells.push_back(
        {m_text.size(), static_cast<std::int32_t>(row), static_cast<std::int16_t>(column), type});
    m_rowCount += row != last.row ? 1 : 0;
    if (const auto at = std::ranges::lower_bound(m_columns, column);
        at == m_columns.end() || *at != column) {
        m_columns.insert(at, column);
    }
    // A few bytes of a workbook can stand for very many cells.
    if (const std::size_t bytes = m_text.size() + m_cells.size() * sizeof(Cell);
        bytes > m_bytesChecked + (1U << 22)) {
        m_progress.report(readingTask(m_place.file), 0);
        requireMemory(3 * static_cast<double>(m_bytesChecked = bytes), m_place, "reading it");
    }
}

std::unique_ptr<Records> Sheet::records() const {
    return std::make_unique<Rows>(*this);
}

bool readWorkbookPart(const std::filesystem::path& file, const std::string& part,
                      const XmlVisitor& visitor) {
    const std::unique_ptr<ByteSource> source = openZipMember(file, part, part);
    if (source) {
        readXml(readToEnd(*source), visitor, source->place());
    }
    return source != nullptr;
}

Index wholeNumberOr(std::string_view text, Index fallback) {
    std::from_chars(text.data(), text.data() + text.size(), fallback);
    return fallback;
}

bool isWorkbook(const std::filesystem::path& file) {
    return isZip(file) && (isXlsx(file) || hasMember(file, "content.xml"));
}

Names sheetNames(const std::filesystem::path& file) {
    Names names = isXlsx(file) ? xlsxSheetNames(file) : odsSheetNames(file);
    if (names.empty()) {
        fail({file.string()}, "is a workbook without a sheet");
    }
    return names;
}

} // namespace thaw
