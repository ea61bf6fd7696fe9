#include "core/data/table_shelf.h"

#include "core/formats/cell_range.h"
#include "core/formats/text_encoding.h"

#include <algorithm>
#include <utility>

namespace thaw {

std::shared_ptr<const Table> TableShelf::open(const std::filesystem::path& file,
                                              TableOptions options, const Progress& progress) {
    const Names wanted = std::exchange(options.wanted, {});
    const Names known = std::exchange(options.known, {});
    for (const auto& entry : m_tables) {
        const Table& table = *entry.second;
        if (entry.first == options && table.place().file == file &&
            std::ranges::all_of(wanted, [&](const auto& name) { return table.hasColumn(name); })) {
            return entry.second;
        }
    }
    TableOptions asked = options;
    asked.wanted = wanted;
    asked.known = known;
    return m_tables.emplace_back(options, std::make_shared<Table>(file, asked, progress)).second;
}

TableOptions tableOptionsFrom(const Value& keys) {
    TableOptions options;
    if (const Value* separator = keys.find("separator")) {
        const std::string& text = separator->asString();
        if (text.size() != 1 || text.find_first_of(",;\t|: ") != 0) {
            separator->reject(R"(",", ";", "\t", "|", ":" or " ")");
        }
        options.separator = text.front();
    }
    if (const Value* header = keys.find("header")) {
        options.header = header->asBool();
    }
    if (const Value* totals = keys.find("totals")) {
        options.totals = totals->asBool();
    }
    if (const Value* sheet = keys.find("sheet")) {
        options.sheet = sheet->asString();
    }
    if (const Value* range = keys.find("range")) {
        options.range = parseRange(range->asString());
        if (!options.range) {
            range->reject(R"(cells such as "A5:F15", or "A5" for all from there on)");
        }
    }
    if (const Value* encoding = keys.find("encoding")) {
        options.encoding = encoding->asString();
        if (!isEncoding(options.encoding)) {
            encoding->reject(R"(a name such as "windows-1252", of those that "iconv -l" lists)");
        }
    }
    return options;
}

CellOptions cellOptionsFrom(const Value& keys) {
    CellOptions options;
    if (const Value* decimal = keys.find("decimal")) {
        options.decimal = decimal->asChoice({".", ","}).front();
    }
    if (const Value* date = keys.find("date")) {
        options.date = date->asString();
        if (options.date.find('%') == std::string::npos) {
            date->reject(R"(a format such as "%d/%m/%Y")");
        }
    }
    if (const Value* missing = keys.find("missing")) {
        options.missing.emplace();
        for (const Value& item : missing->isArray() ? missing->asArray() : Value::Array{*missing}) {
            item.isNumber() ? options.missingNumbers.push_back(item.asNumber())
                            : options.missing->push_back(item.asString());
        }
    }
    return options;
}

} // namespace thaw
