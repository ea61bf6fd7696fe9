#include "core/data/survey.h"

#include "core/data/classes.h"
#include "core/data/column_kinds.h"
#include "core/data/table_shelf.h"
#include "core/formats/array_file.h"
#include "core/formats/cell_date.h"
#include "core/formats/cell_range.h"
#include "core/formats/cell_text.h"
#include "core/formats/npz.h"
#include "core/formats/table_totals.h"

#include <algorithm>
#include <cmath>
#include <map>

namespace thaw {

namespace {

ArraySurvey surveyArray(const std::string& key, const Array& array) {
    ArraySurvey survey{key, array.shape, true};
    for (Index i = 0, count = elementCount(array.shape); i < count; ++i) {
        const float number = array.at(i);
        survey.whole = survey.whole && number == std::floor(number);
        survey.least = i == 0 ? number : std::min(survey.least, number);
        survey.most = i == 0 ? number : std::max(survey.most, number);
    }
    std::map<float, Index> counts;
    const Index examples = array.shape.empty() ? 0 : array.shape[0];
    for (Index i = 0; i < examples && survey.whole && examples == elementCount(array.shape); ++i) {
        survey.commonest = std::max(survey.commonest, ++counts[array.at(i)]);
    }
    survey.rarest = survey.commonest;
    for (const auto& entry : counts) {
        survey.rarest = std::min(survey.rarest, entry.second);
    }
    return survey;
}

/// Whether they are whole, all different, and nearly without holes. Rising ones may have more.
bool countRows(std::vector<double> numbers) {
    const bool ordered = std::ranges::is_sorted(numbers);
    std::ranges::sort(numbers);
    return numbers.size() > 10 && std::ranges::adjacent_find(numbers) == numbers.end() &&
           std::ranges::all_of(numbers, [](double x) { return x == std::floor(x); }) &&
           numbers.back() - numbers.front() <
               (ordered ? 4 : 1.25) * static_cast<double>(numbers.size());
}

void askAboutNotes(const Table& table, Index row, std::size_t column) {
    const std::optional<CellRange> range = table.rangeWithout(row);
    const bool edge = row < kMostClosingRows || row + kMostClosingRows >= table.rowCount();
    if (range && edge && numbersInRow(table, row) == 0 && table.header().size() > 1) {
        askForRange(table.placeOf(row, column),
                    quotedCell(table.cell(row, column)) +
                        " stands among numbers, so its row may be a note",
                    *range, table.rangeDownTo(table.sheetRow(table.rowCount() - 1)));
    }
}

TableSurvey::Column surveyColumn(const Table& table, std::size_t index, const Value& keys) {
    constexpr Index kRowsTriedAsDates = 100;
    const CellOptions options = cellOptionsFrom(keys);
    TableSurvey::Column column{.name = table.header()[index],
                               .rowNumbers = holdsRowNumbers(table, index)};
    std::map<std::string, Index> rowsOf;
    std::array<Index, 2> counts{}; // Of words, and of numbers.
    std::array<Index, 2> firsts{};
    std::vector<double> numbers;
    Index dates = 0;
    Index sentences = 0;
    for (Index row = 0; row < table.rowCount(); ++row) {
        const std::string_view cell = table.cell(row, index);
        const bool gap = isGap(cell) || options.isListedGap(cell);
        if (!gap && std::ssize(rowsOf) < TableSurvey::kMostDistinct &&
            (options.missing || !isGapWord(cell))) {
            ++rowsOf[comparedLabel(composedText(cell), keys)];
        }
        if (gap || isGapAmongNumbers(cell)) {
            ++column.gaps;
            continue;
        }
        const CellNumber number = table.number(row, index);
        const std::size_t kind = number.isNumber() ? 1 : 0;
        if (++counts.at(kind) == 1) {
            firsts.at(kind) = row;
        }
        numbers.resize(numbers.size() + kind, number.withPoint.value_or(0.5));
        sentences += std::ranges::count(cell, ' ') >= 2 ? 1 : 0;
        dates += kind == 0 && counts[0] <= kRowsTriedAsDates && isDateCell(cell) ? 1 : 0;
    }
    column.numeric = counts[1] > counts[0];
    column.dates = !column.numeric && 2 * dates > std::min(counts[0], kRowsTriedAsDates);
    column.strays = counts.at(column.numeric ? 0 : 1);
    column.stray = table.cell(firsts.at(column.numeric ? 0 : 1), index);
    if (column.numeric && column.strays > 0 && keys.find("range") == nullptr) {
        askAboutNotes(table, firsts[0], index);
    }
    column.prose = 2 * sentences > counts[0];
    // Most columns repeat a value early on, and need not be sorted.
    const bool unique =
        std::ranges::all_of(rowsOf, [](const auto& entry) { return entry.second == 1; });
    column.rowNumbers = column.rowNumbers ||
                        (unique && counts[1] == table.rowCount() && countRows(std::move(numbers)));
    column.distinct = std::ssize(rowsOf);
    for (const auto& [value, rows] : rowsOf) {
        column.rarest = column.rarest == 0 ? rows : std::min(column.rarest, rows);
        column.commonest = std::max(column.commonest, rows);
    }
    return column;
}

} // namespace

TableSurvey surveyTable(const std::filesystem::path& file, Index rows, const Value& keys,
                        const Progress& progress) {
    const Table table(file, tableOptionsFrom(keys), progress);
    TableSurvey survey{
        .firstRows = std::vector<Names>(static_cast<std::size_t>(std::min(rows, table.rowCount()))),
        .rowCount = table.rowCount(),
        .hasHeader = table.hasHeader()};
    for (std::size_t i = 0; i < table.header().size(); ++i) {
        progress.report("Looking at the columns",
                        static_cast<double>(i) / static_cast<double>(table.header().size()));
        survey.columns.push_back(surveyColumn(table, i, keys));
        for (Index row = 0; row < std::ssize(survey.firstRows); ++row) {
            survey.firstRows.begin()[row].emplace_back(table.cell(row, i));
        }
    }
    return survey;
}

std::vector<ArraySurvey> surveyArrays(const std::filesystem::path& file, const Progress& progress) {
    if (!isZip(file)) {
        return {surveyArray("", readArray(file, progress))};
    }
    std::vector<ArraySurvey> surveys;
    for (const std::string& key : npzKeys(file)) {
        try {
            surveys.push_back(surveyArray(key, readArray(*openNpzArray(file, key), progress)));
        } catch (const Error& error) {
            surveys.push_back({.key = key, .problem = error.cause()});
        }
    }
    return surveys;
}

} // namespace thaw
