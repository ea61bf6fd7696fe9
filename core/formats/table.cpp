#include "core/formats/table.h"

#include "core/base/memory.h"
#include "core/formats/array.h"
#include "core/formats/cell_text.h"
#include "core/formats/text_encoding.h"

#include <algorithm>
#include <cmath>
#include <set>

namespace thaw {

namespace {

std::string readTableText(ByteSource& source, const Progress& progress) {
    if (source.peek(4) == "PK\x03\x04" || source.peek(4) == "\xD0\xCF\x11\xE0") {
        fail(source.place(), "is a workbook or an archive, not text; save the sheet as CSV");
    }
    constexpr std::size_t kPiece = 1U << 16;
    std::string bytes;
    constexpr std::uint64_t kBeyondAnyMemory = std::uint64_t{1} << 50;
    const std::size_t first = std::min(source.left().value_or(kPiece), kBeyondAnyMemory) + 1;
    for (std::size_t room = first;; room = std::min(2 * room, kBeyondAnyMemory)) {
        progress.report(readingTask(source.place().file), 0);
        requireMemory(2 * static_cast<double>(room), source.place(), "reading it");
        const std::size_t held = bytes.size();
        bytes.resize(room);
        bytes.resize(held + source.read(bytes.data() + held, room - held));
        if (bytes.size() < room) {
            return decodeText(bytes, source.place());
        }
    }
}

bool namesATotal(std::string_view cell) {
    static const std::set<std::string_view> kWords{"total", "totals", "grand total", "sum",
                                                   "average"};
    return cell.size() < 16 && !cell.empty() && cell[0] >= 'A' && kWords.contains(foldedText(cell));
}

} // namespace

/// What the cells that can be read in only one way show of a decimal mark.
struct MarkEvidence {
    bool decimal = false;
    bool partsThousands = false;
};

/// Reads cells as numbers. Where "1,234" could be either, the other cells must settle it.
class Table::NumberReader {
public:
    explicit NumberReader(const Table& table)
        : m_table(table),
          // Without quotes, no cell of a comma-separated table can hold a comma.
          m_onlyPoints(table.m_layout.separator == ',' &&
                       table.m_text.find('"') == std::string::npos) {}

    float read(const CsvRecords& record, std::size_t column) {
        const std::string_view cell = record.cells()[column];
        const CellNumber number = readCellNumber(cell);
        char mark = m_table.m_decimal;
        if (mark == 0 && number.ambiguous()) {
            mark = decimalMarkFor(record, column);
        }
        const bool comma = mark == ',' || (mark == 0 && !number.withPoint);
        const std::optional<double> value = comma ? number.withComma : number.withPoint;
        if (!value) {
            fail(m_table.placeOf(record, column), "expected a number{}, found {}",
                 number.isNumber() ? fmt::format(" with the decimal mark \"{}\"", mark) : "",
                 cell.empty() ? "an empty cell" : quotedCell(cell));
        }
        const auto rounded = static_cast<float>(*value);
        if (!std::isfinite(rounded)) {
            fail(m_table.placeOf(record, column), "{} is too large for float32", quotedCell(cell));
        }
        return rounded;
    }

private:
    using Evidence = std::array<MarkEvidence, 2>; ///< Of the point and the comma.

    void gatherEvidence() {
        m_ofColumn.resize(m_table.header().size());
        m_table.forEachRow([&](const CsvRecords& record) {
            for (std::size_t column = 0; column < m_ofColumn.size(); ++column) {
                const CellNumber number = readCellNumber(record.cells()[column]);
                if (number.withPoint.has_value() == number.withComma.has_value()) {
                    continue;
                }
                const std::size_t mark = number.withPoint ? 0 : 1;
                for (Evidence* evidence : {&m_ofColumn[column], &m_ofTable}) {
                    (*evidence)[mark].decimal = true;
                    (*evidence)[1 - mark].partsThousands |= number.grouped;
                }
            }
        });
    }

    char decimalMarkFor(const CsvRecords& record, std::size_t column) {
        if (m_onlyPoints) {
            return '.';
        }
        if (m_ofColumn.empty()) {
            gatherEvidence();
        }
        const std::string_view cell = record.cells()[column];
        const std::size_t mark = cell.find('.') != std::string_view::npos ? 0 : 1;
        for (const Evidence& evidence : {m_ofColumn[column], m_ofTable}) {
            if (evidence[mark].decimal && !evidence[mark].partsThousands) {
                return ".,"[mark];
            }
            if (evidence[mark].partsThousands && !evidence[mark].decimal) {
                return ".,"[1 - mark];
            }
        }
        const char separator = m_table.m_layout.separator;
        if (mark == 0 && !m_ofTable[1].decimal && (separator == ',' || separator == ' ')) {
            return '.';
        }
        const CellNumber number = readCellNumber(cell);
        fail(m_table.placeOf(record, column),
             R"({} may mean {} or {}; say which with decimal = "." or decimal = ",")",
             quotedCell(cell), *number.withPoint, *number.withComma);
    }

    const Table& m_table;
    bool m_onlyPoints;
    std::vector<Evidence> m_ofColumn;
    Evidence m_ofTable;
};

Table::Table(ByteSource& source, const TableOptions& options, Progress progress)
    : m_place(source.place()), m_progress(std::move(progress)),
      m_text(readTableText(source, m_progress)), m_decimal(options.decimal),
      m_layout(findTableLayout(m_text, options, m_place)) {
    for (std::size_t i = 0; i < header().size(); ++i) {
        m_columnsByFoldedName.emplace(foldedText(header()[i]), i);
    }
    // A missing name explains a table's trouble better than its rows would.
    for (const std::string& name : options.wanted) {
        column(name);
    }
    countRows();
}

void Table::countRows() {
    Index totals = 0;
    std::optional<Place> lastIsTotal;
    forEachRow([&](const CsvRecords& record) {
        ++m_rowCount;
        const bool total = namesATotal(record.cells()[0]);
        totals += total ? 1 : 0;
        lastIsTotal = total ? std::optional(placeOf(record)) : std::nullopt;
    });
    if (m_rowCount == 0) {
        fail(m_place, "has a header and no rows below it");
    }
    if (lastIsTotal && totals == 1 && m_rowCount > 2) {
        fail(*lastIsTotal,
             "it sums up the rows above it, and would be read as an example; remove it");
    }
}

Place Table::placeOf(const CsvRecords& record) const {
    return m_place.in(fmt::format("row {}", record.row()));
}

Place Table::placeOf(const CsvRecords& record, std::size_t column) const {
    return m_place.in(fmt::format("row {}, column {}", record.row(), quotedCell(header()[column])));
}

std::size_t Table::column(std::string_view name) const {
    std::vector<std::size_t> found;
    const auto [first, last] = m_columnsByFoldedName.equal_range(foldedText(name));
    std::transform(first, last, std::back_inserter(found),
                   [](const auto& entry) { return entry.second; });
    if (found.empty()) {
        fail(m_place, "has no column {} among {}{}", quotedCell(name), listNames(header(), 12),
             didYouMean(name, header()));
    }
    const auto exact = [&](std::size_t i) { return header()[i] == name; };
    if (found.size() > 1 && std::ranges::count_if(found, exact) != 1) {
        fail(m_place, "columns {} and {} are both called {}; rename one", found[0] + 1,
             found[1] + 1, quotedCell(name));
    }
    return found.size() > 1 ? *std::ranges::find_if(found, exact) : found[0];
}

void Table::checkWidth(const CsvRecords& record) const {
    const std::size_t cells = record.cells().size();
    const std::size_t width = header().size();
    if (record.badQuote()) {
        fail(placeOf(record), "a cell starts with a quote that is not closed at its end");
    }
    if (cells < width) {
        fail(placeOf(record, cells), "the row ends before it: expected {} cells, found {}", width,
             cells);
    }
    if (record.filledWidth() > width && cells != m_layout.headerCells) {
        fail(placeOf(record), "it has {} cells and the table {}{}", record.filledWidth(), width,
             m_layout.separator == ',' ? "; a cell with a comma in it needs quotes" : "");
    }
}

void Table::forEachRow(const std::function<void(const CsvRecords&)>& visit) const {
    const std::string task = readingTask(m_place.file);
    double reported = 0;
    for (CsvRecords record(m_text, m_layout.separator); record.next();) {
        const std::string_view first = record.cells()[0];
        const bool remark = record.cells().size() < header().size() &&
                            (first.starts_with("# ") || first.starts_with("```"));
        if (record.row() < m_layout.firstRow || remark) {
            continue;
        }
        if (record.shareRead() > reported + 0.01) {
            m_progress.report(task, reported = record.shareRead());
        }
        checkWidth(record);
        visit(record);
    }
}

Tensor Table::numbers(const std::vector<std::size_t>& columns) const {
    Tensor tensor =
        Array::zeros({m_rowCount, std::ssize(columns)}, Array::Storage::Float, m_place).toTensor();
    NumberReader reader(*this);
    float* out = tensor.data();
    forEachRow([&](const CsvRecords& record) {
        for (const std::size_t column : columns) {
            *out++ = reader.read(record, column);
        }
    });
    return tensor;
}

Table::Labels Table::labels(std::size_t column) const {
    Labels labels;
    std::map<std::string, float> indexOf;
    forEachRow([&](const CsvRecords& record) {
        const std::string_view cell = record.cells()[column];
        if (cell.empty() || cell == "NaN" || cell == "nan" || cell == "#N/A") {
            fail(placeOf(record, column), "expected a label, found {}",
                 cell.empty() ? "an empty cell" : quotedCell(cell));
        }
        const auto [entry, isNew] =
            indexOf.try_emplace(composedText(cell), static_cast<float>(labels.names.size()));
        if (isNew) {
            if (std::ssize(labels.names) == kLargestExactIndex) {
                fail(placeOf(record, column), "the limit is {} classes", kLargestExactIndex);
            }
            labels.names.push_back(entry->first);
            labels.firstSeen.push_back(placeOf(record, column));
        }
        labels.values.push_back(entry->second);
    });
    return labels;
}

} // namespace thaw
