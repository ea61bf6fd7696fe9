#include "core/base/memory.h"
#include "core/base/text.h"
#include "core/formats/array.h"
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

SheetCells::SheetCells(const std::filesystem::path& file, const Progress& progress)
    : m_place{file.string()}, m_progress(progress) {}

void SheetCells::set(Index row, Index column, std::string_view cell) {
    if (row < 0 || row >= kMostRows || column < 0 || column >= kMostColumns) {
        fail(m_place, "has a cell past row {} or column {}, which are the limits",
             grouped(kMostRows), grouped(kMostColumns));
    }
    m_rows.resize(std::max(m_rows.size(), static_cast<std::size_t>(row) + 1));
    Row& line = m_rows.begin()[row];
    if (column + 1 < line.cells + (line.text.empty() ? 0 : 1)) {
        fail(m_place.in(fmt::format("row {}", row + 1)), "is damaged: its cells are out of order");
    }
    const std::size_t before = line.text.size();
    line.text.append(static_cast<std::size_t>(column + 1 - line.cells), ',') += '"';
    for (const char letter : cell) {
        line.text.append(letter == '"' ? 2 : 1, letter);
    }
    line.text += '"';
    line.cells = column + 1;
    m_width = std::max(m_width, line.cells);
    // A few bytes of a workbook can stand for very many cells.
    m_bytes += static_cast<double>(line.text.size() - before);
    if (m_bytes > m_bytesChecked + 0x1p22) {
        m_progress.report(readingTask(m_place.file), 0);
        requireMemory(3 * (m_bytesChecked = m_bytes), m_place, "reading it");
    }
}

std::string SheetCells::text() const {
    requireMemory(2 * (m_bytes + static_cast<double>(m_width * std::ssize(m_rows))), m_place,
                  "reading it");
    std::string all;
    for (const Row& row : m_rows) {
        all.append(row.text).append(static_cast<std::size_t>(m_width - row.cells), ',') += '\n';
    }
    return all;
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

std::string sheetAsText(const std::filesystem::path& file, const std::string& sheet,
                        const Progress& progress) {
    SheetCells cells(file, progress);
    (isXlsx(file) ? readXlsxSheet : readOdsSheet)(file, sheet, cells);
    return cells.text();
}

} // namespace thaw
