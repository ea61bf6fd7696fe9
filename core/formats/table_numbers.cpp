#include "core/formats/table_numbers.h"

#include "core/base/memory.h"
#include "core/formats/array.h"
#include "core/formats/cell_date.h"
#include "core/formats/cell_text.h"
#include "core/formats/undecided.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <unordered_set>

namespace thaw {

namespace {

/// What the cells that can be read in only one way show of the two marks.
struct MarkEvidence {
    bool point = false; ///< It is the decimal mark.
    bool comma = false;

    void add(const MarkEvidence& more) {
        point |= more.point;
        comma |= more.comma;
    }
    char mark() const { return point == comma ? '\0' : point ? '.' : ','; }
};

struct ColumnScan {
    MarkEvidence evidence;
    std::optional<Index> firstOpen;             ///< The first row that reads either way.
    bool openComma = false;                     ///< Whether one of those has a comma.
    std::unordered_set<std::string_view> words; ///< Some that need no second look.
};

/// As plainNumber, and quicker for most cells. Up to 15 digits and their power of ten are exact as
/// doubles, so their quotient is rounded rightly.
std::optional<double> quickNumber(std::string_view cell) {
    static constexpr std::array<double, 16> kPowers{1e0, 1e1, 1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                                    1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};
    if (cell.empty() || cell.size() >= kPowers.size()) {
        return plainNumber(cell);
    }
    const std::size_t first = cell[0] == '-' ? 1 : 0;
    std::int64_t digits = 0;
    std::size_t point = 0;
    for (std::size_t at = first; at < cell.size(); ++at) {
        if (cell[at] >= '0' && cell[at] <= '9') {
            digits = 10 * digits + (cell[at] - '0');
        } else if (cell[at] == '.' && point == 0 && at > first) {
            point = at;
        } else {
            return cell[at] == '-' || cell[0] >= 'A' ? std::nullopt : plainNumber(cell);
        }
    }
    const double size =
        static_cast<double>(digits) / kPowers[point == 0 ? 0 : cell.size() - 1 - point];
    return cell.size() > first ? std::optional(size * (1 - 2 * static_cast<double>(first)))
                               : std::nullopt;
}

class NumberReader {
public:
    NumberReader(const Table& table, std::span<NumberColumn> columns, const CellOptions& options)
        : m_table(table), m_columns(columns), m_options(options), m_scans(columns.size()),
          m_decimal(options.decimal) {}

    void read(const Progress& progress) {
        const Index rows = m_table.rowCount();
        requireMemory(static_cast<double>(rows * std::ssize(m_columns)) * sizeof(double),
                      m_table.place(), "reading its numbers");
        for (NumberColumn& column : m_columns) {
            column.values.reserve(static_cast<std::size_t>(rows));
        }
        const bool plain = m_decimal != ',' && m_options.missingNumbers.empty() &&
                           (!m_options.missing || m_options.missing->empty());
        for (Index row = 0; row < rows; ++row) {
            if (row % 16384 == 0) {
                progress.report(readingTask(m_table.place().file),
                                static_cast<double>(row) / static_cast<double>(rows));
            }
            for (std::size_t i = 0; i < m_columns.size(); ++i) {
                readCell(row, m_columns[i], m_scans[i], plain);
            }
        }
        MarkEvidence ofAll;
        for (std::size_t i = 0; i < m_columns.size(); ++i) {
            readDates(m_columns[i]);
            ofAll.add(m_columns[i].words.empty() ? m_scans[i].evidence : MarkEvidence());
        }
        for (std::size_t i = 0; i < m_columns.size(); ++i) {
            if (!m_columns[i].dates && m_columns[i].words.empty()) {
                settleMark(m_columns[i], m_scans[i], ofAll);
                takeOutListed(m_columns[i]);
            }
        }
    }

private:
    /// For those that read in two ways until the mark was settled.
    void takeOutListed(NumberColumn& column) const {
        for (std::size_t i = 0; !m_options.missingNumbers.empty() && i < column.values.size();
             ++i) {
            if (m_options.isListedNumber(column.values[i])) {
                column.values[i] = NAN;
                ++column.gaps;
            }
        }
    }

    /// What reads either way is taken with a decimal point for now.
    void readCell(Index row, NumberColumn& column, ColumnScan& scan, bool plain) const {
        const std::string_view cell = m_table.cell(row, column.column);
        if (const std::optional<double> stored =
                m_table.type(row, column.column) == CellType::Number ? plainNumber(cell)
                                                                     : std::nullopt) {
            const bool gap = m_options.isListedGap(cell);
            column.values.push_back(gap ? NAN : *stored);
            column.gaps += gap ? 1 : 0;
            return;
        }
        if (const std::optional<double> number = plain ? quickNumber(cell) : std::nullopt) {
            column.values.push_back(*number);
            if (scan.evidence.point) {
                return;
            }
            if (cell.find('.') != std::string_view::npos) {
                const bool open = mayPartThousands(cell);
                scan.evidence.point = !open;
                scan.firstOpen = open && !scan.firstOpen ? row : scan.firstOpen;
            }
            return;
        }
        if ((plain && cell.size() >= 10 && cell[4] == '-' && cell[7] == '-') ||
            scan.words.contains(cell)) {
            column.values.push_back(NAN);
            column.words.push_back(row);
            return;
        }
        CellNumber number = readCellNumber(cell);
        const bool gap =
            isGapAmongNumbers(cell) ||
            (number.ambiguous() ? m_options.isListedText(cell) : m_options.isListedGap(cell));
        number = gap ? CellNumber() : number;
        const bool comma = m_decimal == ',' || (m_decimal == 0 && !number.withPoint);
        const std::optional<double> value = comma ? number.withComma : number.withPoint;
        if (!value && number.isNumber()) {
            fail(m_table.placeOf(row, column.column),
                 "expected a number with the decimal mark \"{}\", found {}", m_decimal,
                 quotedCell(cell));
        }
        column.values.push_back(value.value_or(NAN));
        column.gaps += gap ? 1 : 0;
        if (!gap && !value) {
            constexpr std::size_t kWordsKept = 1000;
            column.words.push_back(row);
            if (scan.words.size() < kWordsKept) {
                scan.words.insert(cell);
            }
        } else if (number.ambiguous()) {
            scan.firstOpen = scan.firstOpen.value_or(row);
            scan.openComma |= cell.find(',') != std::string_view::npos;
        } else {
            scan.evidence.add({!number.withComma && value, !number.withPoint && value});
        }
    }

    void settleMark(NumberColumn& column, const ColumnScan& scan, const MarkEvidence& ofAll) const {
        const char separator = m_table.separator();
        char mark = m_decimal;
        for (const char next : {
                 scan.evidence.mark(),
                 scan.evidence.point ? '\0' : ofAll.mark(),
                 !scan.openComma && !ofAll.comma && (separator == ',' || separator == ' ') ? '.'
                                                                                           : '\0',
                 column.format.size() == 2 && column.format[0] == separator ? column.format[1]
                                                                            : '\0',
             }) {
            mark = mark != 0 ? mark : next;
        }
        // Among decimal points, "3,125" may as well be a slip as thousands.
        const bool slip = mark == '.' && scan.openComma && m_decimal == 0 && !reaches1000(column);
        column.format = mark != 0 ? std::string{separator, mark} : "";
        if (!scan.firstOpen || m_decimal != 0 || (mark == '.' && !slip)) {
            return;
        }
        for (Index row = *scan.firstOpen; row < m_table.rowCount(); ++row) {
            const std::string_view cell = m_table.cell(row, column.column);
            const CellNumber number = m_table.number(row, column.column);
            if (!number.ambiguous() || std::isnan(column.values.begin()[row]) ||
                (slip && cell.find(',') == std::string_view::npos)) {
                continue;
            }
            if (mark == 0 || slip) {
                askForMark(m_table.placeOf(row, column.column), cell);
            }
            column.values.begin()[row] = *number.withComma;
        }
    }

    /// Whether the numbers that read in one way alone come near the thousands, or are all whole.
    bool reaches1000(const NumberColumn& column) const {
        bool fractions = false;
        for (Index row = 0; row < m_table.rowCount(); ++row) {
            const double value = std::abs(column.values.begin()[row]);
            if (!std::isnan(value) && !m_table.number(row, column.column).ambiguous()) {
                if (value >= 100) {
                    return true;
                }
                fractions = fractions || value != std::floor(value);
            }
        }
        return !fractions;
    }

    [[noreturn]] static void askForMark(const Place& place, std::string_view cell) {
        const CellNumber number = readCellNumber(cell);
        throw Undecided(
            place,
            fmt::format(R"({} may mean {} or {}; say which with decimal = "." or decimal = ",")",
                        quotedCell(cell), *number.withPoint, *number.withComma),
            "decimal",
            {{fmt::format("{} means {}", cell, *number.withPoint), "."},
             {fmt::format("{} means {}", cell, *number.withComma), ","}});
    }

    /// The formats that read the first of the cells, if most of the first few are dates.
    Names formatsFor(const NumberColumn& column, const std::vector<Index>& rows) const {
        const std::size_t sampled = std::min<std::size_t>(rows.size(), 100);
        const auto mostAre = [&](const auto& isDate) {
            const auto count = std::count_if(rows.data(), rows.data() + sampled, [&](Index row) {
                return isDate(m_table.cell(row, column.column));
            });
            return 2 * static_cast<std::size_t>(count) > sampled;
        };
        const std::string& given = m_options.date;
        if (!given.empty() && mostAre([&](std::string_view cell) {
                return readCellDate(cell, given) || readCellDate(cell, usualDateFormats().front());
            })) {
            return {given};
        }
        return column.numbers() < std::ssize(column.words) && mostAre(isDateCell)
                   ? usualDateFormats()
                   : Names();
    }

    [[noreturn]] void refuseAmongDates(Index row, std::size_t column, std::string_view like) const {
        const std::string_view cell = m_table.cell(row, column);
        fail(m_table.placeOf(row, column), "expected a date{}, found {}; {}{}", like,
             quotedCell(cell),
             plainNumber(cell)
                 ? fmt::format("if that is a spreadsheet's serial number, give the cell the format "
                               "of a date, and if it is a gap, say missing = [{}]",
                               cell)
                 : "if the column holds none, list it in \"text\"",
             m_table.rangeAdvice(row));
    }

    void readDates(NumberColumn& column) const {
        std::vector<Index> rows = column.words;
        // A stated format may read what looks like a number, as %Y%m%d does.
        for (Index row = 0; row < m_table.rowCount() && !m_options.date.empty(); ++row) {
            if (!std::isnan(column.values.begin()[row])) {
                rows.push_back(row);
            }
        }
        Names formats = formatsFor(column, rows);
        if (formats.empty()) {
            return;
        }
        for (Index row = 0; row < m_table.rowCount() && m_options.date.empty(); ++row) {
            if (!std::isnan(column.values.begin()[row])) {
                refuseAmongDates(row, column.column, "");
            }
        }
        const std::string& iso = usualDateFormats().front();
        std::vector<double> days(column.values.size(), NAN);
        std::vector<Index> open;
        for (const Index row : rows) {
            const std::string_view cell = m_table.cell(row, column.column);
            if (const auto day = readCellDate(cell, iso)) {
                days.begin()[row] = *day;
                continue;
            }
            const std::string first = formats.front();
            std::erase_if(formats, [&](const auto& format) { return !readCellDate(cell, format); });
            if (formats.empty() && column.numbers() >= std::ssize(column.words)) {
                return;
            }
            if (formats.empty()) {
                refuseAmongDates(row, column.column,
                                 open.empty() ? ""
                                              : fmt::format(" as \"{}\" like those above", first));
            }
            open.push_back(row);
        }
        if (std::ranges::count(formats, column.format) > 0) {
            formats = {column.format};
        }
        for (const Index row : open) {
            days.begin()[row] = soleDate(row, column.column, formats);
        }
        column.values = std::move(days);
        column.format = formats.front();
        column.words.clear();
        column.dates = true;
    }

    double soleDate(Index row, std::size_t column, const Names& formats) const {
        const std::string_view cell = m_table.cell(row, column);
        const std::optional<double> day = readCellDate(cell, formats.front());
        if (std::any_of(formats.begin() + 1, formats.end(),
                        [&](const auto& format) { return readCellDate(cell, format) != day; })) {
            std::vector<Undecided::Choice> choices;
            for (const std::string& format : formats) {
                choices.push_back({format[1] == 'd'   ? "Dates give the day first"
                                   : format[1] == 'm' ? "Dates give the month first"
                                                      : "Dates give the year first",
                                   format});
            }
            throw Undecided(m_table.placeOf(row, column),
                            fmt::format("the date {} can be read in several ways; say which with "
                                        "date = \"{}\"",
                                        quotedCell(cell), fmt::join(formats, "\" or date = \"")),
                            "date", std::move(choices));
        }
        return day.value_or(NAN);
    }

    const Table& m_table;
    std::span<NumberColumn> m_columns;
    const CellOptions& m_options;
    std::vector<ColumnScan> m_scans;
    char m_decimal;
};

} // namespace

bool CellOptions::isListedGap(std::string_view cell) const {
    const CellNumber number = missingNumbers.empty() ? CellNumber() : readCellNumber(cell);
    return isListedText(cell) ||
           isListedNumber(number.withPoint.value_or(number.withComma.value_or(NAN)));
}

bool CellOptions::isListedText(std::string_view cell) const {
    return missing && std::ranges::count(*missing, cell) > 0;
}

bool CellOptions::isListedNumber(double number) const {
    return std::ranges::count(missingNumbers, number) > 0;
}

void readNumbers(const Table& table, std::span<NumberColumn> columns, const CellOptions& options,
                 const Progress& progress) {
    NumberReader(table, columns, options).read(progress);
}

} // namespace thaw
