#include "core/formats/toml.h"

#include "core/base/memory.h"
#include "core/base/text.h"
#include "core/formats/text_encoding.h"

#include <toml++/toml.h>

#include <algorithm>
#include <sstream>

namespace thaw {

namespace {

/// The position of the last character of the string that opens at `start`.
std::size_t endOfTomlString(std::string_view text, std::size_t start) {
    const char quote = text[start];
    const std::string triple(3, quote);
    const bool multiline = text.substr(start, 3) == triple;
    for (std::size_t i = start + (multiline ? 3 : 1); i < text.size(); ++i) {
        if (quote == '"' && text[i] == '\\') {
            ++i;
        } else if (multiline && text.substr(i, 3) == triple) {
            return std::min(text.find_first_not_of(quote, i), text.size()) - 1;
        } else if (!multiline && (text[i] == quote || text[i] == '\n')) {
            return i;
        }
    }
    return text.size();
}

/// toml++ recurses once for each part of a dotted key, without a limit of its own.
void checkTomlNesting(std::string_view text, const std::string& file) {
    int brackets = 0;
    int dots = 0;
    for (std::size_t i = 0; i < text.size(); ++i) {
        const char c = text[i];
        if (c == '#') {
            i = std::min(text.find('\n', i), text.size()) - 1;
        } else if (c == '"' || c == '\'') {
            i = endOfTomlString(text, i);
        } else if (c == '[' || c == '{') {
            ++brackets;
        } else if (c == ']' || c == '}') {
            --brackets;
        } else if (c == '.') {
            ++dots;
        } else if (c == ',' || c == '=' || c == '\n') {
            dots = 0;
        }
        if (brackets + dots > kMostNesting) {
            const auto line = std::ranges::count(text.substr(0, i), '\n') + 1;
            fail({file, static_cast<int>(line)}, "is nested more than {} levels deep",
                 kMostNesting);
        }
    }
}

class TomlConverter {
public:
    explicit TomlConverter(const std::string& file) : m_file(std::make_shared<std::string>(file)) {}

    Value convert(const toml::node& node, std::string_view key, int depth) const {
        const int line = static_cast<int>(node.source().begin.line);
        if (depth > kMostNesting) {
            fail({*m_file, line}, "is nested more than {} levels deep", kMostNesting);
        }
        Value value = content(node, key, depth);
        value.locate(m_file, line, std::string(key));
        return value;
    }

private:
    Value content(const toml::node& node, std::string_view key, int depth) const {
        switch (node.type()) {
        case toml::node_type::table:
            return entries(*node.as_table(), depth);
        case toml::node_type::array: {
            Value::Array items;
            items.reserve(node.as_array()->size());
            for (const toml::node& item : *node.as_array()) {
                items.push_back(convert(item, key.substr(0, 80), depth + 1));
            }
            return items;
        }
        case toml::node_type::string:
            return node.as_string()->get();
        case toml::node_type::integer:
            return node.as_integer()->get();
        case toml::node_type::floating_point:
            return node.as_floating_point()->get();
        case toml::node_type::boolean:
            return node.as_boolean()->get();
        default:
            std::ostringstream text;
            text << toml::node_view<const toml::node>(node);
            return text.str();
        }
    }

    /// toml++ sorts keys by name, so they are put back in the order written.
    Value entries(const toml::table& table, int depth) const {
        std::vector<std::pair<const toml::key*, const toml::node*>> written;
        for (const auto& [key, node] : table) {
            written.emplace_back(&key, &node);
        }
        std::ranges::stable_sort(written, [](const auto& a, const auto& b) {
            return a.first->source().begin < b.first->source().begin;
        });
        Value::Table converted;
        for (const auto& [key, node] : written) {
            converted.emplace_back(key->str(), convert(*node, key->str(), depth + 1));
        }
        return converted;
    }

    std::shared_ptr<const std::string> m_file;
};

/// What usually lies behind a syntax error on a line that looks like this.
std::string_view tomlHint(std::string_view text, int line, std::string_view problem) {
    for (; line > 1 && text.find('\n') != std::string_view::npos; --line) {
        text.remove_prefix(text.find('\n') + 1);
    }
    text = text.substr(0, text.find('\n'));
    const auto has = [&](std::string_view part) { return text.find(part) != std::string::npos; };
    if (has("“") || has("”") || has("‘") || has("’")) {
        return "; this line has curly quotes, where TOML wants straight ones";
    }
    if (has("\u00A0")) {
        return "; this line has a non-breaking space, where TOML wants an ordinary one";
    }
    if (problem.find("string: unescaped control") != std::string::npos ||
        problem.find("string: control characters") != std::string::npos) {
        return "; the string is probably not closed";
    }
    if (has("\\") && (problem.find("escape sequence") != std::string::npos ||
                      problem.find("unicode scalar") != std::string::npos)) {
        return "; a backslash starts an escape, so write a path with / instead";
    }
    if (problem.find("inline table") != std::string::npos &&
        problem.find("\\n") != std::string::npos) {
        return "; a table in braces must stay on one line";
    }
    return {};
}

void appendTomlString(std::string& text, std::string_view content) {
    text += '"';
    for (const char c : content) {
        const auto code = static_cast<unsigned char>(c);
        if (c == '"' || c == '\\') {
            text += {'\\', c};
        } else if (c == '\n') {
            text += "\\n";
        } else if (code < 0x20 || code == 0x7F) {
            text += fmt::format("\\u{:04X}", code);
        } else {
            text += c;
        }
    }
    text += '"';
}

void appendToml(std::string& text, const Value& value) {
    std::string_view separator;
    if (value.isTable()) {
        text += '{';
        for (const auto& [name, entry] : value.asTable()) {
            text += fmt::format("{} {} = ", std::exchange(separator, ","), tomlKey(name));
            appendToml(text, entry);
        }
        text += separator.empty() ? "}" : " }";
    } else if (value.isArray()) {
        text += '[';
        for (const Value& item : value.asArray()) {
            text += std::exchange(separator, ", ");
            appendToml(text, item);
        }
        text += ']';
    } else if (value.isString()) {
        appendTomlString(text, value.asString());
    } else if (value.isBool()) {
        text += value.asBool() ? "true" : "false";
    } else if (value.isInteger()) {
        text += std::to_string(value.asInteger());
    } else {
        const std::string number = fmt::format("{}", value.asAnyNumber());
        text += number;
        text += number.find_first_of(".en") == std::string::npos ? ".0" : "";
    }
}

} // namespace

void requireRoomForValues(std::string_view text, const Place& place) {
    constexpr double kBytesPerValue = 300;
    constexpr std::size_t kSurelyFits = 1 << 16;
    if (text.size() > kSurelyFits) {
        const auto values = std::ranges::count_if(
            text, [](char c) { return c == ',' || c == '\n' || c == '[' || c == '{'; });
        requireMemory(kBytesPerValue * static_cast<double>(values), place, "reading it");
    }
}

Value parseToml(std::string_view bytes, const std::string& file) {
    if (bytes.size() > kMostTomlBytes) {
        fail({file}, "has {}, and the limit for TOML is {}",
             byteSize(static_cast<double>(bytes.size())), byteSize(kMostTomlBytes));
    }
    const std::string text = decodeText(bytes, {file});
    checkTomlNesting(text, file);
    requireRoomForValues(text, {file});
    try {
        return TomlConverter(file).convert(toml::parse(std::string_view(text)), "", 0);
    } catch (const toml::parse_error& error) {
        const int line = static_cast<int>(error.source().begin.line);
        std::string_view problem = error.description();
        const std::string_view hint = tomlHint(text, line, problem);
        if (problem.starts_with("Error ")) {
            problem.remove_prefix(6);
        }
        fail({file, line}, "broken TOML at column {}, {}{}", error.source().begin.column, problem,
             hint);
    }
}

std::string inlineToml(const Value& value) {
    std::string text;
    appendToml(text, value);
    return text;
}

std::string tomlKey(std::string_view key) {
    const auto bare = [](char c) {
        return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') ||
               c == '_' || c == '-';
    };
    return !key.empty() && std::ranges::all_of(key, bare) ? std::string(key)
                                                          : inlineToml(std::string(key));
}

} // namespace thaw
