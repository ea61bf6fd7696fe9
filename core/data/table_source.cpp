#include "core/data/classes.h"
#include "core/data/sources.h"
#include "core/formats/table.h"

#include <numeric>

namespace thaw {

namespace {

TableOptions tableOptionsFrom(const Value& keys) {
    TableOptions options;
    if (const Value* separator = keys.find("separator")) {
        const std::string& text = separator->asString();
        if (text.size() != 1 || text.find_first_of(",;\t|: ") != 0) {
            separator->reject(R"(",", ";", "\t", "|", ":" or " ")");
        }
        options.separator = text.front();
    }
    if (const Value* decimal = keys.find("decimal")) {
        options.decimal = decimal->asChoice({".", ","}).front();
    }
    if (const Value* header = keys.find("header")) {
        options.header = header->asBool();
    }
    const Value* columns = keys.find("columns");
    if (const Value* labels = keys.find("labels")) {
        if (columns != nullptr) {
            fail(labels->place(),
                 R"(a field takes "columns" or "labels"; use two fields for both)");
        }
        options.wanted = {labels->asString()};
    } else if (columns != nullptr) {
        options.wanted = columns->asNames();
        if (options.wanted.empty()) {
            columns->reject("the names of one or more columns");
        }
    }
    return options;
}

} // namespace

Source readTableSource(const Value& keys, const SourceContext& context) {
    const TableOptions options = tableOptionsFrom(keys);
    const std::unique_ptr<ByteSource> bytes = openBytes(keys.at("file").asString());
    const Table table(*bytes, options, context.progress);
    if (keys.find("labels") != nullptr) {
        Table::Labels labels = table.labels(table.column(options.wanted.front()));
        return classSource(
            {std::move(labels.names), std::move(labels.firstSeen), std::move(labels.values)},
            context.training, bytes->place());
    }
    std::vector<std::size_t> columns(options.wanted.empty() ? table.header().size() : 0);
    std::iota(columns.begin(), columns.end(), 0);
    for (const std::string& name : options.wanted) {
        columns.push_back(table.column(name));
    }
    return {Array::of(table.numbers(columns)), bytes->place()};
}

} // namespace thaw
