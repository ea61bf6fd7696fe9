#include "core/formats/json.h"

#include "core/formats/toml.h"

#include <nlohmann/json.hpp>

#include <algorithm>

namespace thaw {

namespace {

using Json = nlohmann::json;

/// Builds the tree as it is read, which takes linear time however many keys a table has.
class JsonBuilder : public Json::json_sax_t {
public:
    explicit JsonBuilder(const std::string& file) : m_file(std::make_shared<std::string>(file)) {}

    Value take() { return std::move(m_result); }

    bool null() override {
        if (m_open.empty() || !m_open.back().isTable()) {
            fail({*m_file}, "expected a value, found null");
        }
        return true;
    }
    bool boolean(bool flag) override { return add(flag); }
    bool number_integer(std::int64_t number) override { return add(number); }
    bool number_unsigned(std::uint64_t number) override {
        return std::in_range<std::int64_t>(number) ? add(number) : add(static_cast<double>(number));
    }
    bool number_float(double number, const std::string& /*text*/) override { return add(number); }
    bool string(std::string& text) override { return add(std::move(text)); }
    bool binary(Json::binary_t& /*bytes*/) override { return false; }
    bool start_object(std::size_t /*count*/) override { return open(Value()); }
    bool start_array(std::size_t /*count*/) override { return open(Value::Array()); }
    bool end_array() override { return close(); }

    bool key(std::string& name) override {
        m_key = std::move(name);
        return true;
    }

    bool end_object() override {
        std::vector<std::string_view> keys;
        for (const auto& entry : m_open.back().asTable()) {
            keys.emplace_back(entry.first);
        }
        std::ranges::sort(keys);
        if (const auto twice = std::ranges::adjacent_find(keys); twice != keys.end()) {
            fail({*m_file}, "the key \"{:.200}\" is given twice", *twice);
        }
        return close();
    }

    bool parse_error(std::size_t position, const std::string& /*token*/,
                     const Json::exception& /*error*/) override {
        fail({*m_file}, "expected JSON, which breaks off at its byte {}", position);
    }

private:
    void locate(Value& value) const {
        const bool inList = !m_open.empty() && m_open.back().isArray();
        // Every item of a list holds a copy, so a long key must not be passed on whole.
        value.locate(m_file, 0, inList ? m_open.back().key().substr(0, 80) : m_key);
    }

    bool add(Value value) {
        locate(value);
        return attach(std::move(value));
    }

    bool attach(Value value) {
        if (m_open.empty()) {
            m_result = std::move(value);
        } else if (m_open.back().isArray()) {
            m_open.back().asArray().push_back(std::move(value));
        } else {
            std::string name = value.key();
            m_open.back().asTable().emplace_back(std::move(name), std::move(value));
        }
        return true;
    }

    bool open(Value container) {
        if (std::ssize(m_open) >= kMostNesting) {
            fail({*m_file}, "is nested more than {} levels deep", kMostNesting);
        }
        locate(container);
        m_open.push_back(std::move(container));
        return true;
    }

    bool close() {
        Value container = std::move(m_open.back());
        m_open.pop_back();
        return attach(std::move(container));
    }

    std::shared_ptr<const std::string> m_file;
    std::vector<Value> m_open;
    std::string m_key;
    Value m_result;
};

nlohmann::ordered_json jsonOf(const Value& value) {
    if (value.isTable()) {
        nlohmann::ordered_json::object_t entries;
        entries.reserve(value.asTable().size());
        for (const auto& [name, entry] : value.asTable()) {
            entries.emplace_back(name, jsonOf(entry)); // `emplace` would search all before it.
        }
        return entries;
    }
    if (value.isArray()) {
        nlohmann::ordered_json::array_t items(value.asArray().size());
        std::ranges::transform(value.asArray(), items.begin(), jsonOf);
        return items;
    }
    if (value.isString()) {
        return value.asString();
    }
    if (value.isBool()) {
        return value.asBool();
    }
    if (value.isInteger()) {
        return value.asInteger();
    }
    return value.asNumber();
}

} // namespace

Value parseJson(std::string_view text, const std::string& file) {
    requireRoomForValues(text, {file});
    JsonBuilder builder(file);
    Json::sax_parse(text.begin(), text.end(), &builder);
    return builder.take();
}

std::string jsonText(const Value& value) {
    return jsonOf(value).dump(-1, ' ', false, Json::error_handler_t::replace);
}

} // namespace thaw
