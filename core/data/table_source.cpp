#include "core/base/text.h"
#include "core/data/account.h"
#include "core/data/classes.h"
#include "core/data/column_kinds.h"
#include "core/data/sources.h"
#include "core/data/table_columns.h"
#include "core/data/table_shelf.h"
#include "core/formats/cell_text.h"
#include "core/formats/undecided.h"
#include "core/formats/workbook.h"

#include <algorithm>
#include <cmath>

namespace thaw {

namespace {

/// The headings that the table must have.
Names wantedHeadings(const Value& keys, const FieldInfo* training) {
    const Value* columns = keys.find("columns");
    if (const Value* labels = keys.find("labels")) {
        if (columns != nullptr) {
            fail(labels->place(),
                 R"(a field takes "columns" or "labels"; use two fields for both)");
        }
        return {labels->asString()};
    }
    if (columns != nullptr && columns->asNames().empty()) {
        columns->reject("the names of one or more columns");
    }
    if (columns != nullptr || training == nullptr) {
        return columns != nullptr ? columns->asNames() : Names();
    }
    Names headings = headingsLike(training->columns, keys);
    std::map<std::string, int> uses;
    for (const ColumnInfo& column : training->columns) {
        ++uses[column.heading];
    }
    std::erase_if(headings,
                  [&](const std::string& name) { return name.empty() || uses[name] > 1; });
    return headings;
}

/// "row 5", "rows 5, 7 and 9".
std::string rowsInWords(const std::vector<Index>& rows) {
    Names numbers;
    std::ranges::transform(rows, std::back_inserter(numbers),
                           [](Index row) { return std::to_string(row); });
    return (rows.size() == 1 ? "row " : "rows ") + listNames(numbers, 4);
}

void tellOfTable(Source& source, const Table& table) {
    const auto tell = [&](const std::vector<Index>& rows, std::string_view what, bool warns) {
        if (!rows.empty()) {
            source.remarks.push_back({fmt::format("{} ({})", what, rowsInWords(rows)), warns});
        }
    };
    const Table::PassedOver& others = table.passedOver();
    if (table.sheets().size() > 1) {
        source.remarks.push_back({fmt::format(
            "read the sheet {}, of {}", quotedCell(table.sheets()[0]), table.sheets().size())});
    }
    if (!table.hasHeader()) {
        source.remarks.push_back({"it has no header, so its first row is an example"});
    }
    tell(others.titles, "passed over titles and remarks above the table", false);
    tell(others.empty, "passed over what is empty", false);
    tell(others.headers, "left out repeats of the header", false);
    tell(others.totals, "left out totals of the rows above", true);
    tell(others.notes, "left out remarks", true);
    tell(others.overlong, "passed over cells to the right of the last heading", true);
    source.found = table.rowCount() + std::ssize(others.headers) + std::ssize(others.totals) +
                   std::ssize(others.notes);
    source.sheetRows.reserve(static_cast<std::size_t>(table.rowCount()));
    for (Index row = 0; row < table.rowCount(); ++row) {
        source.sheetRows.push_back(table.sheetRow(row));
    }
}

void requireNoGapWords(const ExampleLabels& labels, const FieldInfo* training) {
    Names words;
    for (const std::string& name : labels.names) {
        if (isGapWord(name) &&
            (training == nullptr || std::ranges::count(training->classNames, name) == 0)) {
            words.push_back(name);
        }
    }
    if (!words.empty()) {
        const auto first = std::ranges::find(labels.names, words[0]) - labels.names.begin();
        throw Undecided(labels.places.begin()[first],
                        fmt::format("the label \"{}\" may be a class or a gap; say missing = "
                                    "[\"{}\"] to leave such rows out, or missing = [] to keep them",
                                    words[0], fmt::join(words, "\", \"")),
                        "missing",
                        {{listNames(words) + " means that there is no label", words},
                         {listNames(words) + " is a class", Names()}});
    }
}

Source readLabels(const Table& table, const Value& keys, const SourceContext& context) {
    const std::size_t column = table.column(keys.at("labels").asString());
    const CellOptions options = cellOptionsFrom(keys);
    ColumnTexts texts = readTexts(table, column, options, false);
    ExampleLabels labels{std::move(texts.values), {}, std::move(texts.ofRow)};
    for (const Index row : texts.firstRows) {
        labels.places.push_back(table.placeOf(row, column));
    }
    if (!options.missing) {
        requireNoGapWords(labels, context.training);
    }
    Source source = classSource(std::move(labels), keys, context.training, table.place());
    source.columns = {{table.header()[column], ColumnInfo::Kind::Labels}};
    std::vector<Index> rows;
    for (const Index row : source.lacking) {
        rows.push_back(table.sheetRow(row));
    }
    if (!rows.empty()) {
        source.remarks.push_back(
            {fmt::format("left out {} without a label ({})", countOfThings(std::ssize(rows), "row"),
                         rowsInWords(rows)),
             true});
    }
    return source;
}

Source readFromTable(const Value& keys, const SourceContext& context) {
    TableOptions options = tableOptionsFrom(keys);
    options.borrowed = context.borrowed;
    options.wanted = wantedHeadings(keys, context.training);
    if (context.training != nullptr) {
        std::ranges::transform(context.training->columns, std::back_inserter(options.known),
                               &ColumnInfo::heading);
    }
    TableShelf own;
    const std::shared_ptr<const Table> table =
        (context.tables != nullptr ? *context.tables : own)
            .open(keys.at("file").asString(), options, context.progress);
    const bool labels = keys.find("labels") != nullptr;
    Source source = labels ? readLabels(*table, keys, context) : Source{.place = table->place()};
    source.table = table;
    tellOfTable(source, *table);
    if (!labels) {
        readColumns(source, keys, context);
    }
    return source;
}

} // namespace

Source readTableSource(const Value& keys, const SourceContext& context) {
    try {
        return readFromTable(keys, context);
    } catch (const Undecided&) {
        throw;
    } catch (const Error& error) {
        const std::string& file = keys.at("file").asString();
        const Names sheets =
            keys.find("sheet") == nullptr && isWorkbook(file) ? sheetNames(file) : Names();
        if (sheets.size() < 2) {
            throw;
        }
        fail(error.place(), "{}; this is its first sheet, and sheet = {} would read the next",
             error.cause(), quotedCell(sheets[1]));
    }
}

} // namespace thaw
