#include "core/formats/table_layout.h"

#include "core/base/text.h"
#include "core/formats/cell_date.h"
#include "core/formats/cell_text.h"
#include "core/formats/csv_records.h"
#include "core/formats/table_header.h"

#include <algorithm>
#include <map>
#include <set>

namespace thaw {

namespace {

constexpr std::size_t kSampledRows = 200;
constexpr std::size_t kSampledCells = 100'000;

struct SampledRow {
    Index row = 0;
    Names cells;
    std::size_t width = 0; ///< Up to the last cell that is filled.
    std::size_t filled = 0;
    std::size_t numbers = 0; ///< Dates too.
    std::size_t wanted = 0;

    bool allNumbers() const { return numbers == filled; }
};

/// The first rows as one separator splits them.
struct SeparatorTrial {
    char separator = 0;
    std::vector<SampledRow> rows;
    std::size_t width = 0; ///< Of a typical row.
    std::size_t top = 0;   ///< The header, or the first row of a table that has none.

    /// The right separator finds the wanted names, and leaves numbers below words.
    std::tuple<std::size_t, double, std::size_t> merit() const {
        const auto shareOfNumbers = [](auto first, auto last) {
            double numbers = 0;
            double filled = 0;
            for (; first != last; ++first) {
                numbers += static_cast<double>(first->numbers);
                filled += static_cast<double>(first->filled);
            }
            return filled > 0 ? numbers / filled : 0;
        };
        const auto header = rows.begin() + static_cast<std::ptrdiff_t>(top);
        const double below = shareOfNumbers(header + 1, rows.end());
        // Numbers in the first row are suspect where a line of text was passed over to reach it.
        const double suspect = top > 0 ? shareOfNumbers(header, header + 1) / 2 : 0;
        const double misfit = header->width < width ? 0.5 : 0;
        return {header->wanted, below - suspect - misfit, width};
    }
};

std::vector<SampledRow> sampleRows(std::string_view text, char separator,
                                   const std::set<std::string>& wanted) {
    std::vector<SampledRow> rows;
    std::size_t cells = 0;
    for (CsvRecords records(text, separator); rows.size() < kSampledRows &&
                                              (cells < kSampledCells || rows.size() < 3) &&
                                              records.next();) {
        SampledRow row{records.row(), Names(records.cells().begin(), records.cells().end()),
                       records.filledWidth()};
        // NumPy writes its header as a comment.
        if (row.cells[0].starts_with("# ") && !wanted.contains(foldedText(row.cells[0]))) {
            row.cells[0].erase(0, 2);
        } else if (separator == ' ' && row.cells[0] == "#" && row.width > 1) {
            row.cells.erase(row.cells.begin());
            --row.width;
        }
        std::set<std::string> matched;
        for (const std::string& cell : row.cells) {
            row.filled += cell.empty() ? 0 : 1;
            row.numbers += readCellNumber(cell).isNumber() || isDateCell(cell) ? 1 : 0;
            if (!wanted.empty() && wanted.contains(foldedText(cell))) {
                matched.insert(foldedText(cell));
            }
        }
        row.wanted = matched.size();
        cells += row.cells.size();
        rows.push_back(std::move(row));
    }
    return rows;
}

/// The commonest width in the lower half, which is clear of any title.
std::size_t typicalWidth(const std::vector<SampledRow>& rows) {
    std::map<std::size_t, std::size_t, std::greater<>> counts;
    for (std::size_t i = rows.size() / 2; i < rows.size(); ++i) {
        ++counts[rows[i].width];
    }
    return std::ranges::max_element(counts, {}, [](const auto& entry) { return entry.second; })
        ->first;
}

std::size_t findTop(const std::vector<SampledRow>& rows, std::size_t width) {
    const auto named = std::ranges::max_element(rows, {}, [&](const SampledRow& row) {
        return std::pair(row.wanted, std::min(row.width, width));
    });
    if (named->wanted > 0) {
        return static_cast<std::size_t>(named - rows.begin());
    }
    // A short row of numbers is no title: it is kept, and so refused later instead of lost.
    const auto isTitle = [&](std::size_t i) {
        const bool endsInGaps = rows[i].cells.size() >= width && rows[i].numbers > 0 &&
                                rows[i].filled > 1 && i + 1 < rows.size() &&
                                rows[i + 1].numbers > 0;
        return rows[i].width < width && !rows[i].allNumbers() && !endsInGaps;
    };
    std::size_t top = 0;
    while (isTitle(top)) {
        ++top;
    }
    // A title may be as wide as the table, but then an empty row parts it from the header.
    for (std::size_t i = top + 1; i + 1 < rows.size() && rows[i - 1].numbers + rows[i].numbers == 0;
         ++i) {
        if (rows[i].row > rows[i - 1].row + 1 && rows[i].width >= width &&
            rows[i + 1].numbers > 0) {
            top = i;
        }
    }
    // Names of groups of columns stand above the names of the columns.
    const bool groups = top + 1 < rows.size() && rows[top].numbers + rows[top + 1].numbers == 0 &&
                        rows[top].filled + 1 < rows[top + 1].filled;
    return groups ? top + 1 : top;
}

SeparatorTrial bestTrial(std::string_view text, const TableOptions& options, const Place& place) {
    std::set<std::string> wanted;
    std::ranges::transform(options.wanted, std::inserter(wanted, wanted.end()), foldedText);
    std::optional<SeparatorTrial> best;
    for (const char separator :
         options.separator != 0 ? std::string{options.separator} : ",;\t| ") {
        // Spaces also stand within cells, so they are the last resort.
        const bool rival = separator == ' ' && best && best->width > 1;
        if (rival && (best->separator != '\t' || std::get<1>(best->merit()) > 0)) {
            break;
        }
        SeparatorTrial trial{separator, sampleRows(text, separator, wanted)};
        if (trial.rows.empty()) {
            fail(place, "is empty");
        }
        trial.width = typicalWidth(trial.rows);
        trial.top = findTop(trial.rows, trial.width);
        if (!best ||
            (trial.merit() > best->merit() && (!rival || std::get<1>(trial.merit()) > 0.6))) {
            best = std::move(trial);
        }
    }
    return std::move(*best);
}

bool findHeader(const SeparatorTrial& trial, const TableOptions& options, const Place& place) {
    std::vector<Names> rows;
    for (std::size_t i = trial.top; i < trial.rows.size(); ++i) {
        rows.push_back(trial.rows[i].cells);
    }
    const bool byPosition =
        !options.wanted.empty() && std::ranges::all_of(options.wanted, [](const std::string& name) {
            return name.starts_with("column ");
        });
    const SampledRow& top = trial.rows[trial.top];
    return startsWithHeader(rows,
                            top.wanted > 0 ? NamedColumns::Headings
                            : byPosition   ? NamedColumns::Positions
                                           : NamedColumns::Nothing,
                            place.in(fmt::format("row {}", top.row)));
}

} // namespace

TableLayout findTableLayout(std::string_view text, const TableOptions& options,
                            const Place& place) {
    const SeparatorTrial trial = bestTrial(text, options, place);
    const SampledRow& top = trial.rows[trial.top];
    if (top.cells.size() > CsvRecords::kMostColumns) {
        fail(place, "has more than {} columns, which is the limit",
             grouped(CsvRecords::kMostColumns));
    }
    const bool hasHeader = options.header ? *options.header : findHeader(trial, options, place);
    TableLayout layout{
        trial.separator, top.row + (hasHeader ? 1 : 0), hasHeader, {}, top.cells.size()};
    std::size_t width = top.width;
    // A first example may end in gaps.
    for (std::size_t i = trial.top; i < trial.rows.size() && !hasHeader; ++i) {
        width = std::max(width, std::min(trial.rows[i].width, top.cells.size()));
    }
    for (std::size_t i = 0; i < std::max<std::size_t>(width, 1); ++i) {
        layout.header.push_back(hasHeader && !top.cells[i].empty() ? top.cells[i]
                                                                   : namelessHeading(i));
    }
    return layout;
}

std::string namelessHeading(std::size_t column) {
    return fmt::format("column {}", column + 1);
}

} // namespace thaw
