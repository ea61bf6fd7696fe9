#include "core/formats/table.h"

#include "core/base/memory.h"
#include "core/formats/array_file.h"
#include "core/formats/cell_text.h"
#include "core/formats/csv_records.h"
#include "core/formats/table_totals.h"
#include "core/formats/text_encoding.h"
#include "core/formats/workbook.h"
#include "core/formats/zip_archive.h"

#include <algorithm>
#include <cstring>

namespace thaw {

namespace {

std::string readTableText(ByteSource& source, const TableOptions& options,
                          const Progress& progress) {
    if (source.peek(4) == "\xD0\xCF\x11\xE0") {
        fail(source.place(), "is an .xls workbook or one with a password; save it as .xlsx or CSV");
    }
    if (source.peek(4) == "PK\x03\x04" || source.peek(4) == "PAR1" || source.peek(4) == "\x89HDF" ||
        source.peek(4) == "\x89PNG" || source.peek(3) == "\xFF\xD8\xFF") {
        fail(source.place(), "expected an array, text, or an .xlsx or .ods workbook, found another "
                             "kind of file");
    }
    progress.report(readingTask(source.place().file), 0);
    std::string bytes = readToEnd(source);
    const bool plain = options.encoding.empty() || (options.borrowed && isUtf8(bytes));
    return decodeText(std::move(bytes), source.place(), plain ? "UTF-8" : options.encoding);
}

} // namespace

Table::Table(const std::filesystem::path& file, const TableOptions& options,
             const Progress& progress)
    : m_place{file.string()} {
    if (!isWorkbook(file)) {
        if (!options.sheet.empty() && !options.borrowed) {
            fail(m_place, "is no workbook, so it has no sheet {}", quotedCell(options.sheet));
        }
        m_text = readTableText(*openBytes(file), options, progress);
        read(options, progress);
        return;
    }
    m_sheets = sheetNames(file);
    if (const auto named = std::ranges::find(m_sheets, options.sheet); named != m_sheets.end()) {
        std::rotate(m_sheets.begin(), named, named + 1);
    } else if (!options.sheet.empty() && !(options.borrowed && m_sheets.size() == 1)) {
        fail(m_place, "has no sheet {} among {}", quotedCell(options.sheet), listNames(m_sheets));
    }
    m_text = decodeText(sheetAsText(file, m_sheets.front(), progress), m_place);
    TableOptions asWritten = options;
    asWritten.separator = ',';
    read(asWritten, progress);
}

Table::Table(ByteSource& source, const TableOptions& options, const Progress& progress)
    : m_place(source.place()), m_text(readTableText(source, options, progress)) {
    read(options, progress);
}

void Table::read(const TableOptions& options, const Progress& progress) {
    m_layout = findTableLayout(m_text, options, m_place);
    for (std::size_t i = 0; i < header().size(); ++i) {
        m_columnsByFoldedName.emplace(foldedText(header()[i]), i);
    }
    // A missing name explains a table's trouble better than its rows would.
    for (const std::string& name : options.wanted) {
        column(name);
    }
    readRows(progress);
    leaveOutClosingRows(options);
    if (m_shortRow && m_shortRow->first < rowCount()) {
        fail(placeOf(m_shortRow->first, m_shortRow->second),
             "the row ends before it: expected {} cells, found {}", header().size(),
             m_shortRow->second);
    }
    if (m_rows.empty()) {
        fail(m_place, "has a header and no rows below it");
    }
    std::erase_if(m_passedOver.empty, [&](Index row) { return row > m_rows.back().number; });
}

void Table::readRows(const Progress& progress) {
    const std::size_t width = header().size();
    // A row has a separator or a line end for each of its cells.
    std::size_t lines = 1;
    for (std::size_t at = 0; (at = m_text.find('\n', at)) != std::string::npos; ++at) {
        ++lines;
    }
    lines = std::min(lines, m_text.size() / width + 1);
    requireMemory(static_cast<double>(lines * (sizeof(Row) + width * sizeof(std::uint32_t))),
                  m_place, "reading it");
    m_rows.reserve(lines);
    m_ends.reserve(lines * width);

    const std::string task = readingTask(m_place.file);
    double reported = 0;
    Index lastWritten = 0;
    for (CsvRecords record(m_text, m_layout.separator); record.nextOrEmpty();) {
        const std::vector<std::string_view>& cells = record.cells();
        const bool empty = record.filledWidth() == 0;
        if (record.row() < m_layout.firstRow) {
            if (!empty && record.row() + (hasHeader() ? 1 : 0) < m_layout.firstRow) {
                m_passedOver.titles.push_back(record.row());
            }
        } else if (record.badQuote()) {
            fail(placeOfRow(record.row()),
                 "a cell starts with a quote that is not closed at its end");
        } else if (empty && width > 1) {
            m_passedOver.empty.push_back(record.row());
        } else if (cells.size() < width &&
                   (cells[0].starts_with("# ") || cells[0].starts_with("```"))) {
            m_passedOver.notes.push_back(record.row());
        } else if (hasHeader() && width > 1 && cells.size() >= width &&
                   std::equal(header().begin() + 1, header().end(), cells.begin() + 1) &&
                   (cells[0].empty() || cells[0] == header()[0]) &&
                   !readCellNumber(cells[1]).isNumber()) {
            m_passedOver.headers.push_back(record.row());
        } else {
            append(record);
            lastWritten = !empty || record.quoted() ? rowCount() : lastWritten;
        }
        if (m_shortRow && rowCount() > m_shortRow->first + 2 * kMostClosingRows) {
            break;
        }
        if (record.shareRead() > reported + 0.01) {
            progress.report(task, reported = record.shareRead());
        }
    }
    // In a table of one column an empty line is an empty cell, but not after the last that is not.
    m_rows.resize(static_cast<std::size_t>(lastWritten));
}

void Table::append(const CsvRecords& record) {
    const std::vector<std::string_view>& cells = record.cells();
    const std::size_t width = header().size();
    if (cells.size() < width && !m_shortRow) {
        m_shortRow = {rowCount(), cells.size()};
    }
    if (record.filledWidth() > width) {
        if (cells.size() != m_layout.headerCells || !hasHeader()) {
            fail(placeOfRow(record.row()), "it has {} cells and the table {}{}",
                 record.filledWidth(), width,
                 separator() == ',' ? "; a cell with a comma in it needs quotes" : "");
        }
        m_passedOver.overlong.push_back(record.row());
    }
    // A cell only ever moves towards the start, over text that has been read.
    const std::size_t start = m_textUsed;
    for (std::size_t i = 0; i < width; ++i) {
        if (i < cells.size()) {
            std::memmove(m_text.data() + m_textUsed, cells[i].data(), cells[i].size());
            m_textUsed += cells[i].size();
        }
        m_ends.push_back(static_cast<std::uint32_t>(m_textUsed - start));
    }
    if (m_textUsed - start > std::numeric_limits<std::uint32_t>::max()) {
        fail(placeOfRow(record.row()), "it has more than 4 GiB, which is the limit");
    }
    m_rows.push_back({start, record.row()});
}

void Table::leaveOutClosingRows(const TableOptions& options) {
    const auto keepUpTo = [&](Index count, std::vector<Index>& leftOut) {
        for (Index row = count; row < rowCount(); ++row) {
            leftOut.push_back(sheetRow(row));
        }
        m_rows.resize(static_cast<std::size_t>(count));
    };
    keepUpTo(rowsAboveFootnotes(*this), m_passedOver.notes);
    if (options.totals.value_or(true)) {
        keepUpTo(rowsAboveTotals(*this, options), m_passedOver.totals);
    }
}

Place Table::placeOfRow(Index number) const {
    return m_place.in(fmt::format("row {}", number));
}

Place Table::placeOf(Index row, std::size_t column) const {
    return m_place.in(
        fmt::format("row {}, column {}", sheetRow(row), quotedCell(header()[column])));
}

bool Table::hasColumn(std::string_view name) const {
    return m_columnsByFoldedName.contains(foldedText(name));
}

std::size_t Table::column(std::string_view name) const {
    std::vector<std::size_t> found;
    const auto [first, last] = m_columnsByFoldedName.equal_range(foldedText(name));
    std::transform(first, last, std::back_inserter(found),
                   [](const auto& entry) { return entry.second; });
    if (found.empty()) {
        fail(m_place, "has no column {} among {}{}", quotedCell(name), listNames(header(), 12),
             hasHeader() ? didYouMean(name, header()) : "; its first row holds no headings");
    }
    const auto exact = [&](std::size_t i) { return header()[i] == name; };
    if (found.size() > 1 && std::ranges::count_if(found, exact) != 1) {
        fail(m_place, "columns {} and {} are both called {}; rename one", found[0] + 1,
             found[1] + 1, quotedCell(name));
    }
    return found.size() > 1 ? *std::ranges::find_if(found, exact) : found[0];
}

bool isTableFile(const std::filesystem::path& file) {
    return isZip(file) ? isWorkbook(file) : !isArrayFile(file);
}

} // namespace thaw
