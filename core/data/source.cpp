#include "core/data/source.h"

#include "core/data/sources.h"
#include "core/experiment/packages.h"
#include "core/formats/file_names.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

namespace thaw {

namespace {

/// The keys of a field with one of these sources.
Names keysTakenWith(const Names& sources, const Value* generator) {
    static const std::multimap<std::string, std::string> kOwnKeys{
        {"file", "key"},        {"audio", "samples"},  {"audio", "sample_rate"}, {"images", "size"},
        {"images", "channels"}, {"generate", "count"}, {"generate", "seed"}};
    std::set<std::string> keys(treatmentKeys().begin(), treatmentKeys().end());
    for (const std::string& source : sources) {
        keys.insert(source);
        for (auto [own, end] = kOwnKeys.equal_range(source); own != end; ++own) {
            keys.insert(own->second);
        }
        const Names more = source == "file"       ? tableKeys()
                           : source == "generate" ? generatorKeys(generator)
                                                  : Names();
        keys.insert(more.begin(), more.end());
    }
    return {keys.begin(), keys.end()};
}

/// A missing file is the experiment's fault, and so is reported at its line.
void requirePresent(const Value& path, const Place& place) {
    std::error_code problem;
    if (std::filesystem::exists(path.asString(), problem) || problem) {
        return;
    }
    const std::string package = packageOf(path.asString());
    fail(place, "{} does not exist{}", path.asString(),
         package.empty()
             ? ""
             : fmt::format("; it comes with the Debian package {0} (sudo apt install {0})",
                           package));
}

void requireExamples(const Source& source) {
    const Shape& shape = source.array.shape;
    if (shape.empty()) {
        fail(source.place, "expected an array whose first axis counts examples, found one number");
    }
    if (elementCount(shape) == 0) {
        fail(source.place, "expected examples, found an empty array of shape {}", shapeText(shape));
    }
    const Floats& numbers = source.array.floats;
    const auto bad = std::ranges::find_if(numbers, [](float x) { return !std::isfinite(x); });
    if (bad != numbers.end()) {
        Shape position(shape.size());
        Index rest = bad - numbers.begin();
        for (std::size_t axis = shape.size(); axis-- > 0; rest /= shape[axis]) {
            position[axis] = rest % shape[axis];
        }
        fail(source.place, "expected finite numbers, found {} at index {}",
             std::isnan(*bad) ? "NaN" : "one that is infinite or too large for float32",
             shapeText(position));
    }
}

Source readByKey(const std::string& key, const Value& keys, const SourceContext& context) {
    if (key == "values") {
        return readValues(keys, context);
    }
    if (key == "generate") {
        return generate(keys, context);
    }
    if (key == "images") {
        return readImages(keys, context);
    }
    if (key == "audio") {
        return readAudio(keys, context);
    }
    const bool table = isTableName(keys.at("file").asString()) ||
                       std::ranges::any_of(tableKeys(), [&](const auto& name) {
                           return keys.find(name) != nullptr;
                       });
    if (table && keys.find("key") != nullptr) {
        fail(keys.place(), R"("key" is for archives; a table takes "columns" or "labels")");
    }
    return table ? readTableSource(keys, context) : readFileSource(keys, context);
}

} // namespace

Place fieldPlace(const Value& keys, std::string_view name) {
    return keys.place().in(fmt::format("field \"{}\"", name));
}

const Names& tableKeys() {
    static const Names kKeys{"columns", "labels", "separator", "decimal", "header"};
    return kKeys;
}

const Names& treatmentKeys() {
    static const Names kKeys{"scale",       "shape",       "standardize", "mean",        "std",
                             "independent", "paired_with", "class_names", "keep_classes"};
    return kKeys;
}

Names allFieldKeys() {
    return keysTakenWith(sourceKeys(), nullptr);
}

std::string sourceKey(const Value& field, std::string_view name) {
    Names present = sourceKeys();
    std::erase_if(present, [&](const std::string& key) { return field.find(key) == nullptr; });
    if (present.size() > 1) {
        fail(fieldPlace(field, name), "a field has one source, found {}", listNames(present));
    }
    // Without a source, a misspelt one is the likely fault, so any source's keys may stand.
    field.allowKeys(present.empty() ? allFieldKeys()
                                    : keysTakenWith(present, field.find("generate")),
                    fmt::format("field \"{}\"", name));
    if (present.empty()) {
        fail(fieldPlace(field, name), "expected one of the keys {}", fmt::join(sourceKeys(), ", "));
    }
    return present.front();
}

Source readSource(const Value& field, std::string_view name, const SourceContext& context) {
    const std::string key = sourceKey(field, name);
    const Place place = fieldPlace(field, name);
    if (key == "file" || key == "audio" || key == "images") {
        requirePresent(field.at(key), place);
    }
    Source source = readByKey(key, field, context);
    if (source.place.file.empty()) {
        source.place = place;
    }
    requireExamples(source);
    return source;
}

} // namespace thaw
