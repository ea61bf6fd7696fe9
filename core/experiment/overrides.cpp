#include "core/experiment/overrides.h"

#include "core/formats/toml.h"

#include <algorithm>
#include <charconv>
#include <cmath>

namespace thaw {

namespace {

/// Makes errors about `value` name the argument that gave it.
void locateAtOverride(Value& value, const std::shared_ptr<const std::string>& origin,
                      const std::string& key) {
    value.locate(origin, 0, key);
    if (value.isArray()) {
        for (Value& item : value.asArray()) {
            locateAtOverride(item, origin, key);
        }
    } else if (value.isTable()) {
        for (auto& [name, entry] : value.asTable()) {
            locateAtOverride(entry, origin, name);
        }
    }
}

/// `a."b".c[0]` as "a.b.c.0".
std::string plainKeyPath(std::string path) {
    std::ranges::replace(path, '[', '.');
    std::erase_if(path, [](char c) { return c == ']' || c == '"' || c == '\''; });
    path.erase(path.find_last_not_of(' ') + 1);
    return path;
}

Value overrideValue(const std::string& text, std::string_view key, const Place& place) {
    const std::size_t start = text.find_first_not_of(' ');
    if (start == std::string::npos) {
        fail(place, "expected a value after the \"=\"");
    }
    const bool quoted = text[start] == '"' || text[start] == '\'';
    if (!quoted && (key == "name" || key == "description")) {
        return text.substr(start);
    }
    try {
        return parseToml("value = " + text, "").at("value");
    } catch (const Error& error) {
        if (quoted || text[start] == '[' || text[start] == '{') {
            fail(place, "{}", error.cause());
        }
        return numberOrText(text.substr(start));
    }
}

/// A child, and how many characters of a path name it. Names hold dots, so the longest wins.
struct PathMatch {
    Value* child = nullptr;
    std::size_t length = 0;

    void consider(Value& candidate, const std::string& name, std::string_view path) {
        if (name.size() > length && name != "*" && selects(name, path)) {
            child = &candidate;
            length = name.size();
        }
    }
};

PathMatch matchItem(Value& list, std::string_view path, const Place& place) {
    PathMatch match;
    Names names;
    for (Value& item : list.asArray()) {
        const Value* name = item.isTable() ? item.find("name") : nullptr;
        if (name != nullptr && name->isString()) {
            names.push_back(name->asString());
            match.consider(item, name->asString(), path);
        }
    }
    if (match.child != nullptr) {
        return match;
    }
    const std::string_view head = topLevel(path);
    std::size_t index = 0;
    const auto [end, problem] = std::from_chars(head.begin(), head.end(), index);
    if (problem != std::errc() || end != head.end()) {
        const std::string_view name = parentName(path).empty() ? path : parentName(path);
        fail(place, R"("{}" has no item named "{}"{})", list.key(), name, didYouMean(name, names));
    }
    if (index >= list.asArray().size()) {
        fail(place, "\"{}\" has no item {}: it has {}, counted from 0", list.key(), index,
             list.asArray().size());
    }
    return {&list.asArray()[index], head.size()};
}

PathMatch matchEntry(Value& table, std::string_view path,
                     const std::shared_ptr<const std::string>& origin) {
    PathMatch match;
    for (auto& [name, entry] : table.asTable()) {
        match.consider(entry, name, path);
    }
    if (match.child == nullptr) {
        const std::string head(topLevel(path));
        match = {&table.set(head, Value()), head.size()};
        match.child->locate(origin, 0, head);
    }
    return match;
}

} // namespace

Value numberOrText(const std::string& text) {
    std::string digits = text;
    std::erase(digits, '_');
    const auto readsAs = [&](auto& number) {
        const char* last = digits.data() + digits.size();
        const auto [end, problem] = std::from_chars(digits.data(), last, number);
        return problem == std::errc() && end == last;
    };
    std::int64_t whole = 0;
    double real = 0;
    if (readsAs(whole)) {
        return whole;
    }
    return readsAs(real) && std::isfinite(real) ? Value(real) : Value(text);
}

void applyOverride(Value& document, const std::string& assignment) {
    const auto origin = std::make_shared<const std::string>("--set " + assignment);
    const Place place{*origin};
    const std::size_t equals = assignment.find('=');
    const std::string key = plainKeyPath(assignment.substr(0, equals));
    if (equals == std::string::npos || ("." + key + ".").find("..") != std::string::npos) {
        fail(place, "expected KEY=VALUE, such as optimizer.learning_rate=0.01");
    }
    if (std::ranges::count(key, '.') >= kMostNesting) {
        fail(place, "is nested more than {} levels deep", kMostNesting);
    }

    Value* target = &document;
    for (std::string_view path = key; !path.empty();) {
        if (target->isString() && key.starts_with("data.")) {
            *target = Value::Table{{"file", *target}}; // The long form of a field.
            locateAtOverride(*target, origin, "");
        }
        if (!target->isTable() && !target->isArray()) {
            fail(place, R"("{}" is a single value, and holds no "{}")", target->key(), path);
        }
        const PathMatch match =
            target->isArray() ? matchItem(*target, path, place) : matchEntry(*target, path, origin);
        target = match.child;
        path.remove_prefix(std::min(match.length + 1, path.size()));
    }
    const std::string name = target->key();
    *target = overrideValue(assignment.substr(equals + 1), name, place);
    locateAtOverride(*target, origin, name);
}

} // namespace thaw
