#include "core/record/checksum.h"

#include "core/formats/hash.h"
#include "core/formats/json.h"

namespace thaw {

namespace {

std::string sealFor(std::string_view body) {
    return fmt::format(",\"checksum\":\"{}\"}}\n", textChecksum(body));
}

} // namespace

std::string textChecksum(std::string_view text) {
    Hasher hasher;
    hasher.add(text);
    return hasher.digest().substr(0, 16);
}

std::string sealedLine(const Value& table) {
    std::string body = jsonText(table);
    body.pop_back();
    return body + sealFor(body);
}

std::optional<Value> unsealLine(std::string_view line, const std::string& file) {
    static const std::size_t kSealBytes = sealFor("").size();
    if (line.size() < kSealBytes ||
        !line.ends_with(sealFor(line.substr(0, line.size() - kSealBytes)))) {
        return std::nullopt;
    }
    return parseJson(line, file);
}

} // namespace thaw
