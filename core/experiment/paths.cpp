#include "core/experiment/paths.h"

#include "core/experiment/data_spec.h"

#include <algorithm>
#include <cstdlib>

namespace thaw {

namespace {

namespace fs = std::filesystem;

/// `content` at the place and under the key of `original`.
Value inPlaceOf(const Value& original, Value content) {
    const Place place = original.place();
    content.locate(std::make_shared<std::string>(place.file), place.line, original.key());
    return content;
}

void resolvePath(Value* value, const fs::path& folder) {
    if (value == nullptr) {
        return;
    }
    const std::string& text = value->asString();
    if (text.empty() || text.find('\0') != std::string::npos) {
        value->reject("a path");
    }
    const char* home = std::getenv("HOME");
    fs::path path =
        text.starts_with("~/") && home != nullptr ? home / fs::path(text.substr(2)) : folder / text;
    // A shell completes the paths in `--set` from the working folder.
    std::error_code ignored;
    if (value->place().file.starts_with("--set ") && !exists(path, ignored) &&
        fs::exists(text, ignored)) {
        path = fs::absolute(text);
    }
    *value = inPlaceOf(*value, path.lexically_normal().string());
}

bool mentions(const Value& value, const std::string& name) {
    if (value.isArray()) {
        return std::ranges::any_of(value.asArray(),
                                   [&](const Value& item) { return mentions(item, name); });
    }
    if (value.isTable()) {
        return std::ranges::any_of(value.asTable(), [&](const auto& entry) {
            return entry.first != "data" && mentions(entry.second, name);
        });
    }
    return value.isString() && value.asString() == name;
}

/// Tells `left.x = "x.npy"`, a dotted name without quotes, from a field with a misspelt key.
bool isGroupOfFields(const Value& table, const std::string& name, const Value& document) {
    if (std::ranges::any_of(sourceKeys(), [&](const auto& key) {
            return table.find(key) != nullptr && !table.find(key)->isTable();
        })) {
        return false;
    }
    return std::ranges::any_of(table.asTable(), [&](const auto& entry) {
        return entry.second.isTable() || mentions(document, name + "." + entry.first);
    });
}

void collectFields(Value& group, const std::string& prefix, const Value& document,
                   Value::Table& fields) {
    for (auto& [key, source] : group.asTable()) {
        const std::string name = prefix + key;
        if (source.isString()) {
            fields.emplace_back(name, inPlaceOf(source, Value::Table{{"file", source}}));
        } else if (!source.isTable()) {
            source.reject("a file's name, or a table such as { values = [[1, 2]] }");
        } else if (isGroupOfFields(source, name, document)) {
            collectFields(source, name + ".", document, fields);
        } else {
            fields.emplace_back(name, std::move(source));
        }
    }
}

} // namespace

const Value* pathOfField(const Value& source) {
    for (const char* key : {"file", "audio", "images", "masks"}) {
        if (const Value* path = source.find(key)) {
            return path;
        }
    }
    return nullptr;
}

Value* pathOfField(Value& source) {
    return const_cast<Value*>(pathOfField(std::as_const(source)));
}

void resolvePaths(Value& document, const fs::path& folder) {
    if (Value* data = document.find("data")) {
        for (auto& [name, split] : data->asTable()) {
            Value::Table fields;
            collectFields(split, "", document, fields);
            for (auto& field : fields) {
                resolvePath(pathOfField(field.second), folder);
            }
            split.asTable() = std::move(fields);
        }
    }
    if (Value* model = document.find("model")) {
        resolvePath(model->find("weights"), folder);
    }
    if (Value* training = document.find("training")) {
        resolvePath(training->find("from_checkpoint"), folder);
    }
}

void moveData(Value& document, const Names& moves) {
    Names names;
    std::vector<Value*> paths;
    Names before;
    for (auto& [split, fields] : document.find("data")->asTable()) {
        for (auto& [field, source] : fields.asTable()) {
            if (Value* path = pathOfField(source)) {
                names.push_back(fmt::format("{}.{}", split, field));
                paths.push_back(path);
                before.push_back(path->asString());
            }
        }
    }
    std::vector<bool> named(names.size());
    for (const std::string& move : moves) {
        const Place place{"--data " + move};
        const std::size_t equals = move.find('=');
        if (equals == std::string::npos || equals + 1 == move.size()) {
            fail(place, "expected FIELD=PATH");
        }
        const std::string field = move.substr(0, equals);
        auto found = std::ranges::find(names, "train." + field);
        found = found == names.end() ? std::ranges::find(names, field) : found;
        if (found == names.end()) {
            fail(place, "no field \"{}\" is read from a file or a folder{}", field,
                 didYouMean(field, names));
        }
        const auto chosen = static_cast<std::size_t>(found - names.begin());
        for (std::size_t i = 0; i < paths.size(); ++i) {
            if (i == chosen || (before[i] == before[chosen] && !named[i])) {
                *paths[i] = inPlaceOf(*paths[i], move.substr(equals + 1));
                resolvePath(paths[i], fs::current_path());
            }
        }
        named[chosen] = true;
    }
}

} // namespace thaw
