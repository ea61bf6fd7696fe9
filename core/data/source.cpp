#include "core/data/field.h"
#include "core/data/packages.h"
#include "core/data/sources.h"
#include "core/formats/table.h"

#include <algorithm>
#include <cmath>
#include <map>

namespace thaw {

namespace {

/// The keys that belong to each kind of source.
const std::map<std::string, Names>& keysOfSources() {
    static const std::map<std::string, Names> kKeys{
        {"file", {"key", "columns", "labels", "separator", "decimal"}},
        {"audio", {"samples", "sample_rate"}},
        {"images", {"size", "channels"}},
        {"labels_of", {}},
        {"values", {}},
        {"generate", {"count", "seed"}}};
    return kKeys;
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
    return readFileSource(keys, context);
}

} // namespace

std::string sourceKey(const Value& field, std::string_view name) {
    Names known{"scale",       "shape",       "standardize", "mean",        "std",
                "independent", "paired_with", "class_names", "keep_classes"};
    Names all;
    Names present;
    for (const auto& [key, others] : keysOfSources()) {
        all.push_back(key);
        if (field.find(key) != nullptr) {
            present.push_back(key);
        }
    }
    if (present.size() > 1) {
        fail(fieldPlace(field, name), "a field has one source, found {}", listNames(present));
    }
    // Without a source, a misspelt one is the likely fault, so any source's keys may stand.
    for (const std::string& key : present.empty() ? all : present) {
        known.push_back(key);
        std::ranges::copy(keysOfSources().at(key), std::back_inserter(known));
    }
    field.allowKeys(known, fmt::format("field \"{}\"", name));
    if (present.empty()) {
        fail(fieldPlace(field, name), "expected one of the keys {}", listNames(all));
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
