#include "core/data/source.h"

#include "core/data/folder_files.h"
#include "core/data/sources.h"
#include "core/experiment/keys.h"
#include "core/experiment/packages.h"
#include "core/experiment/paths.h"
#include "core/formats/table.h"

#include <algorithm>
#include <cmath>

namespace thaw {

namespace {

/// A missing file is the experiment's fault, and so is reported at its line.
void requirePresent(const Value& path, const Place& place) {
    std::error_code problem;
    if (std::filesystem::exists(path.asString(), problem) || problem ||
        isPattern(path.asString())) {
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
    const Array& array = source.array;
    const Index count = source.table ? 0 : std::ssize(array.floats) + std::ssize(array.doubles);
    const auto isBad = [](auto x) { return !std::isfinite(static_cast<float>(x)); };
    const Index bad = count == 0 ? 0
                      : array.floats.empty()
                          ? std::ranges::find_if(array.doubles, isBad) - array.doubles.begin()
                          : firstNotFinite(array.floats);
    if (bad < count) {
        Shape position(shape.size());
        Index rest = bad;
        for (std::size_t axis = shape.size(); axis-- > 0; rest /= shape[axis]) {
            position[axis] = rest % shape[axis];
        }
        fail(source.place, "expected finite numbers, found {} at index {}",
             std::isnan(array.at(bad)) ? "NaN" : "one that is infinite or too large for float32",
             shapeText(position));
    }
}

/// Half the memory holds whole numbers and the like as well.
void narrowIfExact(Array& array) {
    const auto fits = [](double x) { return static_cast<float>(x) == x; };
    if (array.storage == Array::Storage::Double && std::ranges::all_of(array.doubles, fits)) {
        array.floats.assign(array.doubles.begin(), array.doubles.end());
        array.doubles = std::vector<double>();
        array.storage = Array::Storage::Float;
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
    if (key == "masks") {
        return readMasks(keys, context);
    }
    if (key == "audio") {
        return readAudio(keys, context);
    }
    const bool table =
        isTableFile(keys.at("file").asString()) ||
        std::ranges::any_of(experimentKeys("field", {"table"}),
                            [&](const auto& name) { return keys.find(name) != nullptr; });
    if (table && keys.find("key") != nullptr) {
        fail(keys.place(), R"("key" is for archives; a table takes "columns" or "labels")");
    }
    return table ? readTableSource(keys, context) : readFileSource(keys, context);
}

} // namespace

std::string Source::nameOf(Index example) const {
    if (files.empty()) {
        return std::to_string(sheetRows.empty() ? example : sheetRows.begin()[example]);
    }
    return files.begin()[originOf(example)].shown;
}

Place fieldPlace(const Value& keys, std::string_view name) {
    return keys.place().in(fmt::format("field \"{}\"", name));
}

std::string sourceKey(const Value& field, std::string_view name) {
    Names present = sourceKeys();
    std::erase_if(present, [&](const std::string& key) { return field.find(key) == nullptr; });
    if (present.size() > 1) {
        fail(fieldPlace(field, name), "a field has one source, found {}", listNames(present));
    }
    // Without a source, a misspelt one is the likely fault, so any source's keys may stand.
    const std::string source = present.empty() ? "" : present.front();
    const std::string within = source == "generate" ? generatorName(field.at(source))
                               : source == "file"   ? "table"
                                                    : source;
    field.allowKeys(present.empty() ? experimentKeys("field")
                                    : experimentKeys("field", {"", "any", source, within}),
                    fmt::format("field \"{}\"", name));
    if (present.empty()) {
        fail(fieldPlace(field, name), "expected one of the keys {}", fmt::join(sourceKeys(), ", "));
    }
    return source;
}

Source readSource(const Value& field, std::string_view name, const SourceContext& context) {
    const std::string key = sourceKey(field, name);
    const Place place = fieldPlace(field, name);
    if (pathOfField(field) != nullptr) {
        requirePresent(field.at(key), place);
    }
    Source source = readByKey(key, field, context);
    if (source.place.file.empty()) {
        source.place = place;
    }
    if (const Value* order = field.find("order")) {
        source.order = order->asChoice({"natural", "bytewise"});
    }
    requireExamples(source);
    narrowIfExact(source.array);
    return source;
}

} // namespace thaw
