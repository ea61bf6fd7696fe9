#include "core/formats/table.h"

#include "core/base/memory.h"
#include "core/base/text.h"
#include "core/formats/array_file.h"
#include "core/formats/cell_range.h"
#include "core/formats/csv_records.h"
#include "core/formats/table_totals.h"
#include "core/formats/text_encoding.h"
#include "core/formats/workbook.h"
#include "core/formats/zip_archive.h"

#include <algorithm>
#include <cstring>
#include <numeric>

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

bool hasStatedEnd(const TableOptions& options) {
    return options.range && options.range->bottom != CellRange::kToTheEnd;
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
        readText(options, progress);
        return;
    }
    m_sheets = sheetNames(file);
    if (const auto named = std::ranges::find(m_sheets, options.sheet); named != m_sheets.end()) {
        std::rotate(m_sheets.begin(), named, named + 1);
    } else if (!options.sheet.empty() && !(options.borrowed && m_sheets.size() == 1)) {
        fail(m_place, "has no sheet {} among {}", quotedCell(options.sheet), listNames(m_sheets));
    }
    const Sheet sheet(file, m_sheets.front(), options.range.value_or(CellRange()), progress);
    TableOptions inCells = options;
    inCells.separator = ',';
    m_layout = findTableLayout([&](char) { return sheet.records(); }, inCells, m_place);
    m_columns = sheet.columns();
    nameColumns(options);
    m_text.resize(sheet.textSize());
    readRows(*sheet.records(), sheet.rowCount(), options, progress);
}

Table::Table(ByteSource& source, const TableOptions& options, const Progress& progress)
    : m_place(source.place()), m_text(readTableText(source, options, progress)) {
    readText(options, progress);
}

void Table::readText(const TableOptions& options, const Progress& progress) {
    const CellRange range = options.range.value_or(CellRange());
    const auto rowsBy = [&](char by) { return std::make_unique<CsvRecords>(m_text, by, range); };
    m_layout = findTableLayout(rowsBy, options, m_place);
    m_columns.resize(header().size());
    std::iota(m_columns.begin(), m_columns.end(), range.left);
    nameColumns(options);
    std::size_t lines = 1;
    for (std::size_t at = 0; (at = m_text.find('\n', at)) != std::string::npos; ++at) {
        ++lines;
    }
    // A row has a separator or a line end for each of its cells.
    readRows(*rowsBy(separator()), std::min(lines, m_text.size() / header().size() + 1), options,
             progress);
}

void Table::nameColumns(const TableOptions& options) {
    m_columns.resize(header().size());
    for (std::size_t i = 0; std::string & heading : m_layout.header) {
        const Index place = m_columns[i] - options.range.value_or(CellRange()).left;
        heading = heading.empty() ? namelessHeading(static_cast<std::size_t>(place)) : heading;
        m_columnsByFoldedName.emplace(foldedText(heading), i++);
    }
    // A missing name explains a table's trouble better than its rows would.
    for (const std::string& name : options.wanted) {
        column(name);
    }
}

void Table::readRows(Records& record, std::size_t mostRows, const TableOptions& options,
                     const Progress& progress) {
    constexpr Index kLongestVoid = 1000;
    const std::size_t width = header().size();
    requireMemory(static_cast<double>(mostRows * (sizeof(Row) + width * sizeof(std::uint32_t))),
                  m_place, "reading it");
    m_rows.reserve(mostRows);
    m_ends.reserve(mostRows * width);

    const std::string task = readingTask(m_place.file);
    double reported = 0;
    Index lastWritten = 0;
    while (record.next()) {
        const std::vector<std::string_view>& cells = record.cells();
        const bool empty = record.filledWidth() == 0;
        const auto isBlank = [](std::string_view cell) { return cell.empty(); };
        if (record.row() < m_layout.topRow + (hasHeader() ? 1 : 0)) {
            if (!empty && record.row() < m_layout.topRow) {
                m_passedOver.titles.push_back(record.row());
            }
        } else if (record.badQuote()) {
            fail(placeOfRow(record.row()),
                 "a cell starts with a quote that is not closed at its end");
        } else if (empty && width > 1) {
            m_passedOver.empty.push_back(record.row());
        } else if ((cells.size() < width &&
                    (cells[0].starts_with("# ") || cells[0].starts_with("```"))) ||
                   (separator() == ' ' && cells[0] == "#") ||
                   (record.filledWidth() > width &&
                    std::all_of(cells.data(), cells.data() + width, isBlank))) {
            m_passedOver.notes.push_back(record.row());
        } else if (hasHeader() && width > 1 && cells.size() >= width &&
                   std::equal(header().begin() + 1, header().end(), cells.begin() + 1) &&
                   (cells[0].empty() || cells[0] == header()[0]) &&
                   !readCellNumber(cells[1]).isNumber()) {
            m_passedOver.headers.push_back(record.row());
        } else {
            const Index above = lastWritten > 0 ? sheetRow(lastWritten - 1) : record.row();
            if (!empty && record.row() - above > std::max(kLongestVoid, lastWritten) &&
                !hasStatedEnd(options)) {
                askForRange(
                    placeOfRow(record.row()),
                    fmt::format("it lies {} rows below the others", grouped(record.row() - above)),
                    rangeDownTo(above), rangeDownTo(record.row()));
            }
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
    finishRows(options);
}

void Table::append(const Records& record) {
    const std::vector<std::string_view>& cells = record.cells();
    const std::size_t width = header().size();
    if (cells.size() < width && !m_shortRow) {
        m_shortRow = {rowCount(), cells.size()};
    }
    if (record.filledWidth() > width) {
        if (cells.size() != m_layout.headerCells || !hasHeader()) {
            fail(placeOfRow(record.row()),
                 "it has {} cells and the table {}{}; if the table lies elsewhere, say where with "
                 "a key such as range = \"{}\"",
                 record.filledWidth(), width,
                 separator() == ',' && m_sheets.empty() ? "; a cell with a comma in it needs quotes"
                                                        : "",
                 rangeText(m_rows.empty() ? CellRange{record.row()}
                                          : rangeDownTo(m_rows.back().number)));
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
    m_types.insert(m_types.end(), record.types().begin(),
                   record.types().begin() + (record.types().empty() ? 0 : std::ssize(header())));
    if (m_textUsed - start > std::numeric_limits<std::uint32_t>::max()) {
        fail(placeOfRow(record.row()), "it has more than 4 GiB, which is the limit");
    }
    m_rows.push_back({start, record.row()});
}

void Table::finishRows(const TableOptions& options) {
    const auto keepUpTo = [&](Index count, std::vector<Index>& leftOut) {
        for (Index row = count; row < rowCount(); ++row) {
            leftOut.push_back(sheetRow(row));
        }
        m_rows.resize(static_cast<std::size_t>(count));
    };
    const bool stated = hasStatedEnd(options);
    keepUpTo(stated ? rowCount() : rowsAboveFootnotes(*this), m_passedOver.notes);
    if (options.totals.value_or(!stated)) {
        keepUpTo(rowsAboveTotals(*this, options), m_passedOver.totals);
    }
    if (m_shortRow && m_shortRow->first < rowCount()) {
        fail(placeOf(m_shortRow->first, m_shortRow->second),
             "the row ends before it: expected {} cells, found {}{}", header().size(),
             m_shortRow->second, rangeAdvice(m_shortRow->first));
    }
    if (m_rows.empty()) {
        fail(m_place, "has a header and no rows below it");
    }
    if (const Index last = rowCount() - 1; !stated && !options.borrowed && mayBeNote(*this, last)) {
        askForRange(placeOfRow(sheetRow(last)),
                    "it has no number, and words that no other row has, so it may be a note",
                    *rangeWithout(last), rangeDownTo(sheetRow(last)));
    }
    std::erase_if(m_passedOver.empty, [&](Index row) { return row > m_rows.back().number; });
}

CellNumber Table::number(Index row, std::size_t column) const {
    CellNumber number = readCellNumber(cell(row, column));
    if (type(row, column) == CellType::Number && number.ambiguous()) {
        number.withComma.reset();
    }
    return number;
}

CellRange Table::rangeDownTo(Index bottom) const {
    return {m_layout.topRow, m_columns.front(), bottom, m_columns.back()};
}

std::optional<CellRange> Table::rangeWithout(Index row) const {
    const auto lastWithNumbers = [&](Index end) {
        while (end > 0 && numbersInRow(*this, end - 1) == 0) {
            --end;
        }
        return end - 1;
    };
    if (numbersInRow(*this, row) > 0 && row + 1 < rowCount()) {
        return std::nullopt;
    }
    if (const Index above = lastWithNumbers(row); above >= 0) {
        return rangeDownTo(sheetRow(above));
    }
    const Index last = lastWithNumbers(rowCount());
    if (last <= row) {
        return std::nullopt;
    }
    while (numbersInRow(*this, row + 1) == 0) {
        ++row;
    }
    std::size_t right = header().size() - 1;
    while (right > 0 && cell(row, right).empty()) {
        --right;
    }
    return CellRange{sheetRow(row), m_columns.front(),
                     last + 1 < rowCount() ? sheetRow(last) : CellRange::kToTheEnd,
                     m_columns[right]};
}

std::string Table::rangeAdvice(Index row) const {
    const std::optional<CellRange> range = rangeWithout(row);
    return range ? fmt::format("; if the row is no example, say range = \"{}\"", rangeText(*range))
                 : "";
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
