#include "core/formats/table_layout.h"

#include "core/base/text.h"
#include "core/formats/cell_date.h"
#include "core/formats/cell_range.h"
#include "core/formats/cell_text.h"
#include "core/formats/table_header.h"

#include <algorithm>
#include <map>
#include <set>
#include <span>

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
    bool quoted = false;

    bool allNumbers() const { return numbers == filled; }
};

/// The first rows as one separator splits them.
struct SeparatorTrial {
    char separator = 0;
    std::vector<SampledRow> rows;
    std::optional<SampledRow> remark; ///< The last of those above them.
    std::size_t width = 0;            ///< Of a typical row.
    std::size_t top = 0;              ///< The header, or the first row of a table that has none.
    bool rowNames = false;            ///< Whether the header is one cell short.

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
        const double misfit = header->width < width && !rowNames ? 0.5 : 0;
        return {std::max(header->wanted, remark ? remark->wanted : 0), below - suspect - misfit,
                width};
    }
};

SampledRow sampleRow(const Records& record, char separator, const std::set<std::string>& wanted) {
    SampledRow row{.row = record.row(),
                   .cells = Names(record.cells().begin(), record.cells().end()),
                   .width = record.filledWidth(),
                   .quoted = record.quoted()};
    // NumPy writes its header as a remark.
    if (row.cells[0].starts_with("# ") && !wanted.contains(foldedText(row.cells[0]))) {
        row.cells[0].erase(0, 2);
    } else if (separator == ' ' && row.cells[0] == "#" && row.width > 1) {
        row.cells.erase(row.cells.begin());
        --row.width;
    }
    std::set<std::string> matched;
    for (const std::string& cell : row.cells) {
        row.filled += cell.empty() ? 0 : 1;
        row.numbers += isNumberOrDate(cell) ? 1 : 0;
        if (!wanted.empty() && wanted.contains(foldedText(cell))) {
            matched.insert(foldedText(cell));
        }
    }
    row.wanted = matched.size();
    return row;
}

SeparatorTrial sampleRows(Records& record, char separator, const std::set<std::string>& wanted,
                          bool remarks) {
    SeparatorTrial trial{separator};
    std::vector<SampledRow>& rows = trial.rows;
    for (std::size_t cells = 0; rows.size() < kSampledRows &&
                                (cells < kSampledCells || rows.size() < 3) && record.next();) {
        const std::string_view first = record.cells()[0];
        if (remarks && rows.empty() && first.starts_with('#') && !isGap(first)) {
            trial.remark = sampleRow(record, separator, wanted);
        } else if (record.filledWidth() > 0 || record.badQuote()) {
            cells += rows.emplace_back(sampleRow(record, separator, wanted)).cells.size();
        }
    }
    return trial;
}

/// The commonest width in the lower half, which is clear of any title. A stray cell has no say.
std::size_t typicalWidth(const std::vector<SampledRow>& rows) {
    std::map<std::size_t, std::size_t, std::greater<>> counts;
    for (std::size_t i = rows.size() / 2; i < rows.size(); ++i) {
        counts[rows[i].width] += rows[i].filled > 1 || rows[i].width == 1 ? 1 : 0;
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

/// Whether row `header` is one cell short of all below it, which start with names, as R writes.
bool headsRowNames(const SeparatorTrial& trial, std::size_t header) {
    const SampledRow& own = trial.rows[header];
    const std::span below = std::span(trial.rows).subspan(header + 1);
    // One cell alone is more likely a title, or stands above decimal commas.
    if (below.empty() || own.cells.size() + 1 != trial.width || own.filled != own.cells.size() ||
        (own.numbers > 0 && !own.quoted) || (own.filled == 1 && !below[0].quoted)) {
        return false;
    }
    std::set<std::string_view> names;
    return std::ranges::all_of(below, [&](const SampledRow& row) {
        const double number = plainNumber(row.cells[0]).value_or(0);
        return row.cells.size() == trial.width && number == std::floor(number) &&
               names.insert(row.cells[0]).second;
    });
}

void placeTop(SeparatorTrial& trial, bool stated) {
    const std::vector<SampledRow>& rows = trial.rows;
    trial.width = typicalWidth(rows);
    const std::size_t top = trial.top = stated ? 0 : findTop(rows, trial.width);
    const bool example = top > 0 && rows[top].wanted == 0 && rows[top].numbers > 0 &&
                         rows[top - 1].row + 1 == rows[top].row;
    trial.rowNames = headsRowNames(trial, example ? top - 1 : top);
    trial.top -= trial.rowNames && example ? 1 : 0;
}

/// Whether the last remark names the columns, as NumPy's does, or is a header that starts with "#".
bool remarkIsHeader(const SeparatorTrial& trial, const TableOptions& options) {
    const SampledRow& first = trial.rows[trial.top];
    if (!trial.remark || options.header == false || trial.rowNames) {
        return false;
    }
    const SampledRow& remark = *trial.remark;
    const bool sentence = remark.cells.back().ends_with('.') || remark.cells.back().ends_with(':');
    return remark.wanted > first.wanted ||
           (options.wanted.empty() && trial.top == 0 && remark.width == trial.width &&
            remark.numbers == 0 && first.numbers > 0 && !sentence);
}

SeparatorTrial bestTrial(const RowsBy& rowsBy, const TableOptions& options, const Place& place) {
    std::set<std::string> wanted;
    for (const Names* names : {&options.wanted, &options.known}) {
        std::ranges::transform(*names, std::inserter(wanted, wanted.end()), foldedText);
    }
    std::optional<SeparatorTrial> best;
    for (const char separator :
         options.separator != 0 ? std::string{options.separator} : ",;\t| ") {
        // Spaces also stand within cells, so they are the last resort.
        const bool rival = separator == ' ' && best && best->width > 1;
        if (rival && (best->separator != '\t' || std::get<1>(best->merit()) > 0)) {
            break;
        }
        SeparatorTrial trial = sampleRows(*rowsBy(separator), separator, wanted, !options.range);
        if (trial.rows.empty()) {
            // If all lines start with "#", so do the cells of the first column.
            trial = sampleRows(*rowsBy(separator), separator, wanted, false);
        }
        // A wrong separator may leave no cell in the range.
        if (trial.rows.empty()) {
            continue;
        }
        placeTop(trial, options.range.has_value());
        if (!best ||
            (trial.merit() > best->merit() && (!rival || std::get<1>(trial.merit()) > 0.6))) {
            best = std::move(trial);
        }
    }
    if (!best) {
        fail(place, "is empty{}",
             options.range ? fmt::format(" in range = \"{}\"", rangeText(*options.range)) : "");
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

TableLayout findTableLayout(const RowsBy& rowsBy, const TableOptions& options, const Place& place) {
    SeparatorTrial trial = bestTrial(rowsBy, options, place);
    const bool remarked = remarkIsHeader(trial, options);
    if (remarked) {
        trial.rows[trial.top] = *trial.remark;
    }
    SampledRow& top = trial.rows[trial.top];
    if (top.cells.size() > Records::kMostColumns) {
        fail(place, "has more than {} columns, which is the limit", grouped(Records::kMostColumns));
    }
    const bool hasHeader = options.header
                               ? *options.header
                               : remarked || trial.rowNames || findHeader(trial, options, place);
    if (trial.rowNames && hasHeader) {
        top.cells.insert(top.cells.begin(), "");
        ++top.width;
    }
    if (const SampledRow& above = trial.rows[trial.top - (trial.top > 0 ? 1 : 0)];
        !hasHeader && !options.header && above.row + 1 == top.row && above.filled > 1 &&
        trial.separator != ' ') {
        askForRange(place.in(fmt::format("row {}", above.row)),
                    "it has fewer cells than the rows below it, so it may be a title or a header "
                    "that lacks some",
                    {top.row}, {above.row});
    }
    TableLayout layout{trial.separator, top.row, hasHeader, {}, top.cells.size()};
    std::size_t width = top.width;
    // A first example may end in gaps.
    for (std::size_t i = trial.top; i < trial.rows.size() && !hasHeader; ++i) {
        width = std::max(width, std::min(trial.rows[i].width, top.cells.size()));
    }
    for (std::size_t i = 0; i < std::max<std::size_t>(width, 1); ++i) {
        layout.header.push_back(hasHeader ? top.cells[i] : "");
    }
    return layout;
}

std::string namelessHeading(std::size_t column) {
    return fmt::format("column {}", column + 1);
}

} // namespace thaw
