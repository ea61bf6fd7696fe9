#include "core/data/column_kinds.h"

#include "core/base/text.h"
#include "core/formats/cell_text.h"

#include <algorithm>
#include <cmath>
#include <unordered_map>
#include <unordered_set>

namespace thaw {

ColumnTexts readTexts(const Table& table, std::size_t column, const CellOptions& options,
                      bool wordsAreGaps) {
    ColumnTexts texts;
    std::unordered_map<std::string_view, float> ofCell;
    std::unordered_map<std::string, float> ofValue;
    texts.ofRow.reserve(static_cast<std::size_t>(table.rowCount()));
    for (Index row = 0; row < table.rowCount(); ++row) {
        const std::string_view cell = table.cell(row, column);
        const auto [known, isNew] = ofCell.try_emplace(cell, NAN);
        if (isNew && !isGap(cell) &&
            !(options.missing ? options.isListedGap(cell) : wordsAreGaps && isGapWord(cell))) {
            if (std::ssize(texts.values) == kLargestExactIndex) {
                fail(table.placeOf(row, column), "the limit is {} different texts",
                     grouped(kLargestExactIndex));
            }
            const auto [value, isFirst] =
                ofValue.try_emplace(composedText(cell), static_cast<float>(texts.values.size()));
            if (isFirst) {
                texts.values.push_back(value->first);
                texts.firstRows.push_back(row);
            }
            known->second = value->second;
        }
        texts.ofRow.push_back(known->second);
        texts.gaps += std::isnan(known->second) ? 1 : 0;
    }
    return texts;
}

bool holdsRowNumbers(const Table& table, std::size_t column) {
    const std::string& heading = table.header()[column];
    const bool nameless =
        heading.starts_with("Unnamed: ") || (column == 0 && heading == namelessHeading(0));
    // Without a header no column has a name, so only a count without a break gives it away.
    constexpr Index kLeastCounted = 10;
    if (!nameless || table.header().size() == 1 ||
        (!table.hasHeader() && table.rowCount() < kLeastCounted)) {
        return false;
    }
    const double first = plainNumber(table.cell(0, column)).value_or(-1);
    for (Index row = 0; row < table.rowCount(); ++row) {
        const double number = plainNumber(table.cell(row, column)).value_or(-1);
        if (number < 0 || number != std::floor(number) ||
            (!table.hasHeader() && (first > 1 || number != first + static_cast<double>(row)))) {
            return false;
        }
    }
    return true;
}

std::vector<std::pair<std::string, Names>> identifyingColumns(const Table& table,
                                                              const Names& used) {
    std::unordered_set<std::string> taken;
    std::ranges::transform(used, std::inserter(taken, taken.end()), foldedText);
    std::vector<std::pair<std::string, Names>> columns;
    for (std::size_t column = 0; column < table.header().size(); ++column) {
        bool fit = !taken.contains(foldedText(table.header()[column]));
        std::unordered_set<std::string_view> values;
        Names cells;
        for (Index row = 0; fit && row < table.rowCount(); ++row) {
            const std::string_view cell = table.cell(row, column);
            const CellNumber read = table.number(row, column);
            const double number = read.withPoint.value_or(read.withComma.value_or(0));
            fit = number == std::floor(number);
            cells.emplace_back(cell);
            values.insert(cell);
        }
        values.erase("");
        if (fit && 2 * values.size() > cells.size()) {
            columns.emplace_back(table.header()[column], std::move(cells));
        }
    }
    return columns;
}

void requireNoUnit(const Table& table, std::size_t column, const ColumnTexts& texts) {
    constexpr std::string_view kDigits = "0123456789";
    constexpr std::size_t kMostCategories = 20;
    std::optional<std::pair<std::string_view, std::string_view>> around;
    bool measured = false;
    for (const std::string_view value : texts.values) {
        const std::size_t first = value.find_first_of("-0123456789");
        const std::size_t end = value.find_last_of(kDigits) + 1;
        if (first >= end) {
            return;
        }
        const std::pair own(value.substr(0, first), value.substr(end));
        const std::string_view number = value.substr(first, end - first);
        if (own != around.value_or(own) || !readCellNumber(number).isNumber() ||
            (own.second.empty() && !own.first.ends_with(' '))) {
            return;
        }
        around = own;
        measured = measured || number.find_first_of(".,") != std::string_view::npos ||
                   (own.first.empty() && own.second.starts_with(' ') &&
                    texts.values.size() > kMostCategories);
    }
    if (measured) {
        fail(table.placeOf(texts.firstRows[0], column),
             "{} is a number with a unit; take the units out of the cells or, if the column holds "
             "categories, say text = [{}]",
             quotedCell(texts.values[0]), quotedCell(table.header()[column]));
    }
}

Names headingsLike(const std::vector<ColumnInfo>& trained, const Value& keys) {
    Names headings;
    std::vector<std::size_t> used;
    for (const ColumnInfo& column : trained) {
        if (column.kind != ColumnInfo::Kind::Unused) {
            used.push_back(headings.size());
        }
        headings.push_back(column.kind != ColumnInfo::Kind::Unused ? column.heading : "");
    }
    const Value* given = keys.find("columns");
    if (given == nullptr) {
        return headings;
    }
    Names spare = given->asNames();
    if (spare.size() != used.size()) {
        given->reject(fmt::format("{} columns, as in training", used.size()));
    }
    // Those that training has too go to their places, and the others fill the rest in order.
    std::erase_if(used, [&](std::size_t i) {
        const auto same = std::ranges::find(spare, foldedText(headings[i]), foldedText);
        if (same == spare.end()) {
            return false;
        }
        headings[i] = *same;
        spare.erase(same);
        return true;
    });
    for (std::size_t i = 0; i < used.size(); ++i) {
        headings[used[i]] = spare[i];
    }
    return headings;
}

} // namespace thaw
