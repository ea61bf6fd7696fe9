#pragma once

#include "core/base/error.h"
#include "core/base/names.h"

#include <concepts>
#include <cstdint>
#include <limits>
#include <memory>
#include <string>
#include <utility>
#include <variant>
#include <vector>

namespace thaw {

/// A tree of settings that remembers where each was written, free of any file format. The `as`
/// readers throw an Error with that place, the key, what was expected and what was found.
class Value {
public:
    using Array = std::vector<Value>;
    using Table = std::vector<std::pair<std::string, Value>>; ///< In the order written.

    static constexpr std::int64_t kLeast = std::numeric_limits<std::int64_t>::min();
    static constexpr std::int64_t kMost = std::numeric_limits<std::int64_t>::max();
    static constexpr double kHuge = std::numeric_limits<double>::max();

    /// An empty table.
    Value();
    Value(bool flag);
    template <std::integral Integer>
    Value(Integer number) : m_content(static_cast<std::int64_t>(number)) {}
    Value(double number);
    Value(const char* text);
    Value(std::string text);
    Value(Array items);
    Value(Table entries);
    Value(const Names& names);
    Value(const std::vector<std::int64_t>& numbers);
    Value(const Value& other);
    Value(Value&& other) noexcept;
    Value& operator=(const Value& other);
    Value& operator=(Value&& other) noexcept;
    ~Value();

    /// Compares contents: neither places nor the order of a table's keys.
    bool operator==(const Value& other) const;

    /// Records the origin. The items of an array carry the array's key.
    void locate(std::shared_ptr<const std::string> file, int line, std::string key);
    Place place() const;
    const std::string& key() const { return m_key; }

    bool isBool() const { return std::holds_alternative<bool>(m_content); }
    bool isInteger() const { return std::holds_alternative<std::int64_t>(m_content); }
    bool isNumber() const { return isInteger() || std::holds_alternative<double>(m_content); }
    bool isString() const { return std::holds_alternative<std::string>(m_content); }
    bool isArray() const { return std::holds_alternative<Array>(m_content); }
    bool isTable() const { return std::holds_alternative<Table>(m_content); }

    bool asBool() const;
    /// Also takes a float without a fraction, such as 1e5.
    std::int64_t asInteger(std::int64_t least = kLeast, std::int64_t most = kMost) const;
    /// Finite, and within the bounds.
    double asNumber(double least = -kHuge, double most = kHuge) const;
    /// Infinite and not-a-number too.
    double asAnyNumber() const;
    const std::string& asString() const;
    /// A string that is one of `choices`; else the error gives the nearest.
    const std::string& asChoice(const Names& choices) const;
    /// A list of strings, or one string.
    Names asNames() const;
    /// A list of whole numbers, or one.
    std::vector<std::int64_t> asIntegers(std::int64_t least = kLeast,
                                         std::int64_t most = kMost) const;
    const Array& asArray() const;
    Array& asArray();
    const Table& asTable() const;
    Table& asTable();

    /// A table's entry, or null.
    const Value* find(std::string_view name) const;
    Value* find(std::string_view name);
    /// A table's entry, which must be there.
    const Value& at(std::string_view name) const;
    /// Replaces or appends a table's entry.
    Value& set(const std::string& name, Value value);
    void erase(std::string_view name);

    /// Throws at the first key of this table that is not in `known`, giving the nearest that is.
    /// `owner` ends the sentence: `unknown key "unit" in a dense layer`.
    void allowKeys(const Names& known, std::string_view owner) const;

    /// The leaves of a table keyed by names, with nested keys joined by dots.
    Table flattened() const;

    /// Throws `"KEY" must be EXPECTED, found ...` at this value's place.
    [[noreturn]] void reject(std::string_view expected) const;

private:
    std::string found() const;

    std::variant<Table, bool, std::int64_t, double, std::string, Array> m_content;
    std::shared_ptr<const std::string> m_file;
    std::string m_key;
    int m_line = 0;
};

} // namespace thaw
