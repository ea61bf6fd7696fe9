#include "core/formats/table_header.h"

#include "core/formats/cell_date.h"
#include "core/formats/cell_text.h"
#include "core/formats/undecided.h"

#include <algorithm>
#include <cmath>

namespace thaw {

namespace {

enum class CellKind { Gap, Number, Date, Text };

CellKind kindOfCell(std::string_view cell) {
    if (isGapAmongNumbers(cell)) {
        return CellKind::Gap;
    }
    if (readCellNumber(cell).isNumber()) {
        return CellKind::Number;
    }
    return isDateCell(cell) ? CellKind::Date : CellKind::Text;
}

std::string_view cellOf(const Names& row, std::size_t column) {
    return column < row.size() ? row[column] : std::string_view();
}

/// NaN if it is no number.
double roughNumber(std::string_view cell) {
    const CellNumber number = readCellNumber(cell);
    return number.withPoint.value_or(number.withComma.value_or(NAN));
}

bool isWholeNumber(double number) {
    return number == std::floor(number);
}

/// The first rows, column by column.
class HeaderJudge {
public:
    explicit HeaderJudge(std::span<const Names> rows) : m_top(rows[0]), m_below(rows.subspan(1)) {
        for (std::size_t column = 0; column < m_top.size(); ++column) {
            const CellKind own = kindOfCell(m_top[column]);
            const CellKind usual = usualKind(column, own);
            if (own == CellKind::Gap) {
                continue;
            }
            if (usual == CellKind::Text) {
                ++m_texts;
                m_recurring += recurs(column) ? 1 : 0;
            } else if (own != usual) {
                m_unlike = true;
            } else if (own == CellKind::Number) {
                m_numeric.push_back(column);
            } else {
                m_dated = true;
            }
        }
    }

    /// A word stands above numbers or dates.
    bool unlike() const { return m_unlike; }
    bool onlyText() const { return m_numeric.empty() && !m_dated; }
    bool textRecurs() const {
        return m_recurring > 0 && (!onlyText() || 2 * m_recurring > m_texts);
    }

    /// As pandas writes a table whose columns have no names, with its row numbers.
    bool countsAfterEmptyCorner() const {
        return m_top[0].empty() && countsFromZero() &&
               std::ranges::all_of(
                   m_below, [](const Names& row) { return isWholeNumber(roughNumber(row[0])); });
    }

    bool numbersLookLikeHeadings() const {
        if (m_numeric.empty()) {
            return false;
        }
        const std::vector<double> top = numbersOf(m_top);
        const bool rare = !m_below.empty() && shareBelow(isMonotonic) < 0.5;
        const bool years = std::ranges::all_of(
            top, [](double x) { return isWholeNumber(x) && x >= 1800 && x <= 2200; });
        const bool sequence = top.size() >= 2 && isMonotonic(top);
        const bool evenAlone = top.size() >= (years ? 2 : 3) && isEven(top) && !m_below.empty() &&
                               shareBelow(top.size() > 2 ? isEven : isPairOfYears) == 0;
        const bool wholeAlone =
            top.size() >= 3 && m_below.size() >= 3 && std::ranges::all_of(top, isWholeNumber) &&
            shareBelow([](const auto& row) { return std::ranges::any_of(row, isWholeNumber); }) <
                0.3;
        return (countsFromZero() && (top.size() > 1 || farFromTheRest())) ||
               (sequence && (evenAlone || wholeAlone || (top.size() >= 6 && rare))) ||
               ((sequence || top.size() == 1) && farFromTheRest());
    }

private:
    using Numbers = std::vector<double>;

    CellKind usualKind(std::size_t column, CellKind own) const {
        std::array<std::size_t, 4> counts{};
        for (const Names& row : m_below) {
            ++counts.at(static_cast<std::size_t>(kindOfCell(cellOf(row, column))));
        }
        counts[0] = 0;
        const auto* most = std::ranges::max_element(counts);
        return *most > 0 ? static_cast<CellKind>(most - counts.data()) : own;
    }

    /// A row that equals the first is a header again, unless there is little else to equal.
    bool recurs(std::size_t column) const {
        return std::ranges::any_of(m_below, [&](const Names& row) {
            return cellOf(row, column) == m_top[column] && (m_top.size() == 1 || row != m_top);
        });
    }

    Numbers numbersOf(const Names& row) const {
        Numbers numbers;
        for (const std::size_t column : m_numeric) {
            numbers.push_back(roughNumber(cellOf(row, column)));
        }
        return numbers;
    }

    static bool isMonotonic(const Numbers& row) {
        return std::ranges::adjacent_find(row, std::greater_equal()) == row.end() ||
               std::ranges::adjacent_find(row, std::less_equal()) == row.end();
    }

    static bool isEven(const Numbers& row) {
        const double step = row[1] - row[0];
        return std::ranges::adjacent_find(row, [&](double a, double b) {
                   return !(std::abs(b - a - step) <= 0.01 * std::abs(step));
               }) == row.end();
    }

    static bool isPairOfYears(const Numbers& row) {
        return std::abs(row[1] - row[0]) <= 10 && row[0] >= 1800 && row[0] <= 2200;
    }

    template <typename Test>
    double shareBelow(Test test) const {
        const auto count =
            std::ranges::count_if(m_below, [&](const Names& row) { return test(numbersOf(row)); });
        return static_cast<double>(count) / static_cast<double>(m_below.size());
    }

    bool countsFromZero() const {
        std::size_t next = 0;
        return std::ranges::all_of(m_top, [&](const std::string& cell) {
            return cell.empty() || cell == std::to_string(next++);
        });
    }

    /// Whether each number lies far outside the range of its column.
    bool farFromTheRest() const {
        const bool alone = m_numeric.size() == 1;
        return m_below.size() >= (alone ? 3 : 2) &&
               std::ranges::all_of(m_numeric, [&](std::size_t column) {
                   double least = INFINITY;
                   double most = -INFINITY;
                   for (const Names& row : m_below) {
                       least = std::fmin(least, roughNumber(cellOf(row, column)));
                       most = std::fmax(most, roughNumber(cellOf(row, column)));
                   }
                   const double top = roughNumber(m_top[column]);
                   const double margin = (alone ? 10 : 3) * (most - least);
                   return most > least && (top > most + margin || top < least - margin);
               });
    }

    const Names& m_top;
    std::span<const Names> m_below;
    std::vector<std::size_t> m_numeric; ///< Columns with a number above numbers.
    std::size_t m_texts = 0;
    std::size_t m_recurring = 0;
    bool m_unlike = false;
    bool m_dated = false;
};

[[noreturn]] void askForHeader(const Place& place, std::string_view reason) {
    throw Undecided(
        place,
        fmt::format("{}, so it may be the header or the first example; say which with "
                    "header = true or header = false",
                    reason),
        "header", {{"The first row holds headings", true}, {"The first row is an example", false}});
}

} // namespace

bool startsWithHeader(std::span<const Names> rows, NamedColumns named, const Place& place) {
    const HeaderJudge judge(rows);
    if (judge.unlike() || judge.countsAfterEmptyCorner()) {
        return true;
    }
    if (named == NamedColumns::Headings) {
        if (!judge.onlyText() && judge.textRecurs()) {
            askForHeader(place, "it has the columns' names, and is like the rows below it");
        }
        return true;
    }
    if (judge.onlyText()) {
        return named == NamedColumns::Nothing && !judge.textRecurs();
    }
    if (named == NamedColumns::Nothing && !judge.textRecurs() && judge.numbersLookLikeHeadings()) {
        askForHeader(place, "its numbers look like headings");
    }
    return false;
}

} // namespace thaw
