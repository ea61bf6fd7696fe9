#include "core/base/value.h"

#include "core/base/text.h"

#include <algorithm>
#include <cmath>

namespace thaw {

namespace {

std::string withBounds(std::string_view kind, const std::string& least, const std::string& most) {
    if (!least.empty() && !most.empty()) {
        return fmt::format("{} from {} to {}", kind, least, most);
    }
    if (!least.empty()) {
        return fmt::format("{} of at least {}", kind, least);
    }
    return most.empty() ? std::string(kind) : fmt::format("{} of at most {}", kind, most);
}

} // namespace

Value::Value() = default;
Value::Value(bool flag) : m_content(flag) {}
Value::Value(double number) : m_content(number) {}
Value::Value(const char* text) : m_content(std::string(text)) {}
Value::Value(std::string text) : m_content(std::move(text)) {}
Value::Value(Array items) : m_content(std::move(items)) {}
Value::Value(const Names& names) : m_content(Array(names.begin(), names.end())) {}
Value::Value(const std::vector<std::int64_t>& numbers)
    : m_content(Array(numbers.begin(), numbers.end())) {}
Value::Value(const Value& other) = default;
Value::Value(Value&& other) noexcept = default;
Value& Value::operator=(const Value& other) = default;
Value& Value::operator=(Value&& other) noexcept = default;
Value::~Value() = default;

Value::Value(Table entries) : m_content(std::move(entries)) {
    for (auto& [name, value] : asTable()) {
        value.m_key = name;
    }
}

bool Value::operator==(const Value& other) const {
    if (isTable() && other.isTable()) {
        return asTable().size() == other.asTable().size() &&
               std::ranges::all_of(asTable(), [&](const auto& entry) {
                   const Value* twin = other.find(entry.first);
                   return twin != nullptr && *twin == entry.second;
               });
    }
    if (isNumber() && other.isNumber() && isInteger() != other.isInteger()) {
        return asAnyNumber() == other.asAnyNumber();
    }
    return m_content == other.m_content;
}

void Value::locate(std::shared_ptr<const std::string> file, int line, std::string key) {
    m_file = std::move(file);
    m_line = line;
    m_key = std::move(key);
}

Place Value::place() const {
    return {m_file ? *m_file : "", m_line};
}

bool Value::asBool() const {
    if (!isBool()) {
        reject("true or false");
    }
    return std::get<bool>(m_content);
}

std::int64_t Value::asInteger(std::int64_t least, std::int64_t most) const {
    const auto* real = std::get_if<double>(&m_content);
    if (isInteger() ||
        (real != nullptr && std::abs(*real) < 0x1p62 && *real == std::floor(*real))) {
        const std::int64_t number =
            isInteger() ? std::get<std::int64_t>(m_content) : static_cast<std::int64_t>(*real);
        if (number >= least && number <= most) {
            return number;
        }
    }
    reject(withBounds("a whole number", least == kLeast ? "" : grouped(least),
                      most == kMost ? "" : grouped(most)));
}

double Value::asNumber(double least, double most) const {
    if (isNumber() && asAnyNumber() >= least && asAnyNumber() <= most) {
        return asAnyNumber();
    }
    reject(withBounds(isNumber() && !std::isfinite(asAnyNumber()) ? "a finite number" : "a number",
                      least == -kHuge ? "" : fmt::format("{}", least),
                      most == kHuge ? "" : fmt::format("{}", most)));
}

double Value::asAnyNumber() const {
    if (!isNumber()) {
        reject("a number");
    }
    return isInteger() ? static_cast<double>(std::get<std::int64_t>(m_content))
                       : std::get<double>(m_content);
}

const std::string& Value::asString() const {
    if (!isString()) {
        reject("a string");
    }
    return std::get<std::string>(m_content);
}

const std::string& Value::asChoice(const Names& choices) const {
    const std::string& text = asString();
    if (std::ranges::find(choices, text) == choices.end()) {
        fail(place(), "unknown {} \"{}\"{}", m_key.empty() ? "value" : m_key, text,
             didYouMean(text, choices));
    }
    return text;
}

Names Value::asNames() const {
    if (isString()) {
        return {asString()};
    }
    if (!isArray()) {
        reject("a name or a list of names");
    }
    Names names;
    for (const Value& item : asArray()) {
        names.push_back(item.asString());
    }
    return names;
}

std::vector<std::int64_t> Value::asIntegers(std::int64_t least, std::int64_t most) const {
    if (!isArray()) {
        return {asInteger(least, most)};
    }
    std::vector<std::int64_t> numbers;
    for (const Value& item : asArray()) {
        numbers.push_back(item.asInteger(least, most));
    }
    return numbers;
}

const Value::Array& Value::asArray() const {
    if (!isArray()) {
        reject("a list");
    }
    return std::get<Array>(m_content);
}

Value::Array& Value::asArray() {
    return const_cast<Array&>(std::as_const(*this).asArray());
}

const Value::Table& Value::asTable() const {
    if (!isTable()) {
        reject("a table");
    }
    return std::get<Table>(m_content);
}

Value::Table& Value::asTable() {
    return const_cast<Table&>(std::as_const(*this).asTable());
}

const Value* Value::find(std::string_view name) const {
    const Table& table = asTable();
    const auto entry = std::ranges::find(table, name, &Table::value_type::first);
    return entry == table.end() ? nullptr : &entry->second;
}

Value* Value::find(std::string_view name) {
    return const_cast<Value*>(std::as_const(*this).find(name));
}

const Value& Value::at(std::string_view name) const {
    const Value* value = find(name);
    if (value == nullptr) {
        fail(place(), "the key \"{}\" is missing", name);
    }
    return *value;
}

Value& Value::set(const std::string& name, Value value) {
    value.m_key = name;
    if (Value* existing = find(name)) {
        return *existing = std::move(value);
    }
    return asTable().emplace_back(name, std::move(value)).second;
}

void Value::erase(std::string_view name) {
    std::erase_if(asTable(), [&](const auto& entry) { return entry.first == name; });
}

void Value::allowKeys(const Names& known, std::string_view owner) const {
    for (const auto& [name, value] : asTable()) {
        if (std::ranges::find(known, name) == known.end()) {
            fail(value.m_file ? value.place() : place(), "unknown key \"{}\" in {}{}", name, owner,
                 didYouMean(name, known));
        }
    }
}

Value::Table Value::flattened() const {
    Table leaves;
    for (const auto& [name, value] : asTable()) {
        if (!value.isTable()) {
            leaves.emplace_back(name, value);
            continue;
        }
        for (auto& [below, leaf] : value.flattened()) {
            leaf.m_key = fmt::format("{}.{}", name, below);
            leaves.emplace_back(leaf.m_key, leaf);
        }
    }
    return leaves;
}

void Value::reject(std::string_view expected) const {
    if (m_key.empty()) {
        fail(place(), "expected {}, found {}", expected, found());
    }
    fail(place(), "\"{}\" must be {}, found {}", m_key, expected, found());
}

std::string Value::found() const {
    if (isTable() || isArray()) {
        return isTable() ? "a table" : fmt::format("a list of {}", asArray().size());
    }
    if (isString()) {
        return fmt::format("\"{:.80}\"", asString());
    }
    if (isBool()) {
        return asBool() ? "true" : "false";
    }
    return isInteger() ? std::to_string(asInteger()) : fmt::format("{}", asAnyNumber());
}

} // namespace thaw
