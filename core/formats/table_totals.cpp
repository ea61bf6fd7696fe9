#include "core/formats/table_totals.h"

#include "core/formats/cell_date.h"
#include "core/formats/cell_text.h"
#include "core/formats/undecided.h"

#include <algorithm>
#include <cmath>
#include <set>

namespace thaw {

namespace {

constexpr std::string_view kDigits = "0123456789";

/// A word only makes a few numbers enough. Without numbers that fit, it counts for nothing.
bool namesAStatistic(std::string_view cell) {
    static const std::set<std::string, std::less<>> kWords{
        "total",     "totals",     "grand", "subtotal", "sum",    "all",          "overall",
        "mean",      "average",    "avg",   "median",   "min",    "max",          "minimum",
        "maximum",   "count",      "std",   "stdev",    "sd",     "summe",        "gesamt",
        "insgesamt", "mittelwert", "somme", "moyenne",  "totale", "durchschnitt", "totaal",
        "suma",      "soma",       "summa", "razem",    "итого",  "всего",        "合计",
        "总计",      "合計",       "합계"};
    const std::string folded = foldedText(cell.substr(0, 64));
    return kWords.contains(std::string_view(folded).substr(0, folded.find_first_of(" :.(")));
}

/// The place value of a cell's last digit.
double lastPlaceOf(std::string_view cell, char mark) {
    const std::size_t at = std::min(cell.find(mark), cell.size() - 1) + 1;
    const std::size_t decimals = std::min(cell.find_first_not_of(kDigits, at), cell.size()) - at;
    return std::pow(10.0, -static_cast<double>(decimals)) * (cell.ends_with('%') ? 0.01 : 1);
}

/// A column's numbers under one decimal mark.
struct ColumnSums {
    double sum = 0;
    double least = INFINITY;
    double most = -INFINITY;
    double count = 0;
    double nonzero = 0;
    bool whole = true;

    void add(std::optional<double> number) {
        if (number) {
            sum += *number;
            least = std::min(least, *number);
            most = std::max(most, *number);
            ++count;
            nonzero += *number != 0 ? 1 : 0;
            whole = whole && *number == std::floor(*number);
        }
    }
};

/// What speaks for a row's being one of totals.
struct TotalEvidence {
    bool worded = false;   ///< It calls itself a total or the like.
    bool labelled = false; ///< It has a text, or an empty first cell, that no row above has.
    bool foreign = false;  ///< It has text below numbers or dates.
    int sums = 0;          ///< Cells that equal the sum, and lie outside their column's range.
    int longSums = 0;      ///< Those of three numbers or more.
    int sureSums = 0;      ///< Those of so many numbers or digits that it is hardly chance.
    int oddSums = 0;       ///< Those that do not just go on counting, as 3 does after 1 and 2.
    int means = 0;
    int fineMeans = 0; ///< Those with a fraction, below whole numbers.
    int misses = 0;

    bool convincing() const {
        if (worded || foreign) {
            return sums + means > 0 && sums + means >= misses;
        }
        return 2 * misses <= std::min(sums + means, 4) &&
               (sureSums > 0 || (labelled && (longSums > 0 || (sums > 1 && oddSums > 0) ||
                                              means > 1 || fineMeans > 0)));
    }

    bool doubtful() const { return misses == 0 && (longSums > 1 || fineMeans > 1); }
};

class TotalsFinder {
public:
    explicit TotalsFinder(const Table& table)
        : m_table(table), m_first(std::max<Index>(2, table.rowCount() - kMostClosingRows)) {}

    Index first() const { return m_first; }

    /// Compares `row` with the rows above `end`.
    TotalEvidence weigh(Index row, Index end) {
        TotalEvidence evidence;
        std::vector<std::size_t> numeric;
        for (std::size_t column = 0; column < m_table.header().size(); ++column) {
            const std::string_view cell = m_table.cell(row, column);
            if (m_table.number(row, column).isNumber()) {
                numeric.push_back(column);
            } else {
                weighText(cell, column, end, evidence);
            }
        }
        const bool named = evidence.worded || evidence.foreign;
        for (const std::size_t column : numeric) {
            // Most tables have no totals, and need not be added up to the last column.
            if (!named && evidence.misses > (evidence.labelled || evidence.sums > 1 ? 2 : 0)) {
                break;
            }
            weighNumber(m_table.cell(row, column), m_table.number(row, column), sumsOf(column, end),
                        evidence);
        }
        return evidence;
    }

private:
    using BothSums = std::array<ColumnSums, 2>; ///< With the point and with the comma.

    void weighText(std::string_view cell, std::size_t column, Index end,
                   TotalEvidence& evidence) const {
        constexpr Index kRowsCompared = 10'000;
        for (Index above = std::max<Index>(0, end - kRowsCompared); above < end; ++above) {
            if (m_table.cell(above, column) == cell) {
                return;
            }
        }
        const std::string_view usual = m_table.cell(0, column);
        const bool belowNumbers = readCellNumber(usual).isNumber();
        if (cell.empty()) {
            evidence.labelled |= column == 0;
        } else if (!isGapAmongNumbers(cell)) {
            evidence.labelled = true;
            evidence.worded |= namesAStatistic(cell);
            evidence.foreign |= (belowNumbers || isDateCell(usual)) && !isDateCell(cell);
        }
    }

    static void weighNumber(std::string_view cell, const CellNumber& number, const BothSums& both,
                            TotalEvidence& evidence) {
        const bool named = evidence.worded || evidence.foreign;
        for (const bool comma : {false, true}) {
            const ColumnSums& above = both.at(comma ? 1 : 0);
            const std::optional<double> value = comma ? number.withComma : number.withPoint;
            if (!value || above.count < both.at(comma ? 0 : 1).count) {
                continue;
            }
            if (above.count < 2 || (above.least == above.most && *value == above.least)) {
                return;
            }
            const double place = lastPlaceOf(cell, comma ? ',' : '.');
            const double slack = place / 2 + 1e-9 * std::abs(*value);
            // The numbers above may be shown rounded, and have been added up unrounded.
            const double rounding = above.whole && !named ? 0
                                                          : std::min(std::sqrt(above.count) * place,
                                                                     0.002 * std::abs(above.sum));
            const bool outside = *value > above.most || *value < above.least;
            if (std::abs(*value - above.sum) <= slack + rounding && (outside || named)) {
                const bool digits = std::abs(*value) >= 100 * place && cell.back() != '0' &&
                                    above.most != 2 * above.least;
                ++evidence.sums;
                evidence.oddSums += above.most != 2 * above.least ? 1 : 0;
                evidence.longSums += above.nonzero >= 3 || digits ? 1 : 0;
                evidence.sureSums += above.nonzero >= (digits ? 3 : 6) ? 1 : 0;
                return;
            }
            const double off = std::abs(*value - above.sum / above.count);
            const double spread = above.most - above.least;
            const bool fine = above.whole && *value != std::floor(*value);
            const bool near =
                off <= slack && (slack < spread / 200 || (place < 1 && named) || fine);
            if ((off <= 1e-9 * spread || near) && (named || above.count >= 3)) {
                ++evidence.means;
                evidence.fineMeans += fine ? 1 : 0;
                return;
            }
        }
        ++evidence.misses;
    }

    const BothSums& sumsOf(std::size_t column, Index end) {
        std::vector<BothSums>& upTo = m_sums[column];
        if (upTo.empty()) {
            BothSums both;
            for (Index row = 0; row < m_table.rowCount(); ++row) {
                if (row >= m_first) {
                    upTo.push_back(both);
                }
                const CellNumber number = m_table.number(row, column);
                both[0].add(number.withPoint);
                both[1].add(number.withComma);
            }
        }
        return upTo.begin()[end - m_first];
    }

    const Table& m_table;
    Index m_first;                                       ///< The first row that may be a total.
    std::map<std::size_t, std::vector<BothSums>> m_sums; ///< Of the rows above each of those.
};

bool isFootnote(const Table& table, Index row) {
    const std::string_view text = table.cell(row, 0);
    for (std::size_t column = 1; column < table.header().size(); ++column) {
        if (!table.cell(row, column).empty()) {
            return false;
        }
    }
    if (isGapAmongNumbers(text) || isNumberOrDate(text)) {
        return false;
    }
    // A name of a few words may be an example's, where the others are names too.
    const bool belowNumbers = readCellNumber(table.cell(0, 0)).isNumber();
    const bool prose = std::ranges::count(text, ' ') >= (belowNumbers ? 2 : 4) ||
                       text.find(": ") != std::string_view::npos || text.starts_with('*');
    return table.header().size() > 1 ? prose || table.sheetRow(row) > table.sheetRow(row - 1) + 1
                                     : prose && belowNumbers;
}

} // namespace

Index rowsAboveFootnotes(const Table& table) {
    Index count = table.rowCount();
    while (count > std::max<Index>(1, table.rowCount() - kMostClosingRows) &&
           isFootnote(table, count - 1)) {
        --count;
    }
    return count;
}

Index numbersInRow(const Table& table, Index row) {
    Index count = 0;
    for (std::size_t column = 0; column < table.header().size(); ++column) {
        count += isNumberOrDate(table.cell(row, column)) ? 1 : 0;
    }
    return count;
}

bool mayBeNote(const Table& table, Index row) {
    if (row == 0 || numbersInRow(table, row) > 0 || numbersInRow(table, 0) < 2) {
        return false;
    }
    bool worded = false;
    for (std::size_t column = 1; column < table.header().size(); ++column) {
        const std::string_view text = table.cell(row, column);
        for (Index above = 0; above < row && !text.empty(); ++above) {
            if (table.cell(above, column) == text) {
                return false;
            }
        }
        worded = worded || (!isGapAmongNumbers(text) && !isNumberOrDate(table.cell(0, column)));
    }
    return worded;
}

Index rowsAboveTotals(const Table& table, const TableOptions& options) {
    TotalsFinder finder(table);
    const Index count = table.rowCount();
    for (Index end = finder.first(); end < count; ++end) {
        bool fits = false;
        Index row = count;
        // From the last row up, so that an ordinary table is soon let off.
        while (--row >= end) {
            const TotalEvidence evidence = finder.weigh(row, end);
            const bool doubtful = row == end && !evidence.convincing() && evidence.doubtful();
            if (doubtful && !options.totals && !options.borrowed) {
                throw Undecided(
                    table.place().in(fmt::format("row {}", table.sheetRow(row))),
                    "its numbers sum up the rows above it, which may be chance; say whether it is "
                    "a row of totals with totals = true or totals = false",
                    "totals",
                    {{"The last row holds totals", true}, {"The last row is an example", false}});
            }
            const bool told = evidence.convincing() || (doubtful && options.totals);
            fits = fits || told;
            if (!told && !evidence.worded) {
                break;
            }
        }
        if (fits && row < end) {
            return end;
        }
    }
    return count;
}

} // namespace thaw
