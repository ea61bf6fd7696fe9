#include "core/experiment/experiment.h"
#include "core/formats/toml.h"

#include <algorithm>

namespace thaw {

namespace {

bool isListOfTables(const Value& value) {
    return value.isArray() && !value.asArray().empty() &&
           std::ranges::all_of(value.asArray(), &Value::isTable);
}

bool isTableOfTables(const Value& value) {
    return value.isTable() && !value.asTable().empty() &&
           std::ranges::all_of(value.asTable(), [](const auto& e) { return e.second.isTable(); });
}

void appendSetting(std::string& text, const std::string& key, const Value& value) {
    if (!isListOfTables(value)) {
        text += fmt::format("{} = {}\n", tomlKey(key), inlineToml(value));
        return;
    }
    text += tomlKey(key) + " = [\n";
    for (const Value& item : value.asArray()) {
        text += fmt::format("  {},\n", inlineToml(item));
    }
    text += "]\n";
}

void appendSection(std::string& text, const std::string& heading, const Value& table) {
    text += fmt::format("{}[{}]\n", text.empty() ? "" : "\n", heading);
    for (const auto& [key, value] : table.asTable()) {
        appendSetting(text, key, value);
    }
}

} // namespace

std::string experimentText(const Value& document) {
    std::string text;
    for (const auto& [key, value] : document.asTable()) {
        if (!value.isTable() && !isListOfTables(value)) {
            appendSetting(text, key, value);
        }
    }
    for (const auto& [key, value] : document.asTable()) {
        if (isTableOfTables(value)) {
            for (const auto& [inner, table] : value.asTable()) {
                appendSection(text, tomlKey(key) + "." + tomlKey(inner), table);
            }
        } else if (value.isTable()) {
            appendSection(text, tomlKey(key), value);
        } else if (isListOfTables(value)) {
            for (const Value& table : value.asArray()) {
                appendSection(text, "[" + tomlKey(key) + "]", table);
            }
        }
    }
    return text;
}

} // namespace thaw
