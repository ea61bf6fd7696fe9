#include "core/data/classes.h"

#include "core/formats/cell_text.h"
#include "core/formats/undecided.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <map>
#include <utility>

namespace thaw {

namespace {

/// The number that a label spells, with a decimal point or comma.
std::optional<long double> labelNumber(std::string label) {
    std::ranges::replace(label, ',', '.');
    const char* first = label.data() + (label.starts_with('+') ? 1 : 0);
    const char* last = label.data() + label.size();
    std::int64_t whole = 0; // Long identifiers differ in digits that a double would lose.
    if (const auto read = std::from_chars(first, last, whole);
        read.ptr == last && read.ec == std::errc{}) {
        return whole;
    }
    double number = 0;
    const auto read = std::from_chars(first, last, number);
    if (read.ptr != last || read.ec != std::errc{} || !std::isfinite(number)) {
        return std::nullopt;
    }
    return number;
}

bool allNumbers(const Names& labels) {
    return std::ranges::all_of(labels,
                               [](const auto& label) { return labelNumber(label).has_value(); });
}

/// What orders labels and tells them apart. Among numbers, "1" and "1.0" are one class.
using LabelKey = std::pair<long double, std::string>;

LabelKey labelKey(const std::string& label, bool numeric, const Value& keys) {
    const std::optional<long double> number = numeric ? labelNumber(label) : std::nullopt;
    return number ? LabelKey(*number, "") : LabelKey(0, comparedLabel(label, keys));
}

void requireClassNumbers(const Source& source, std::string_view key, const Place& place) {
    if (elementCount(exampleShape(source.array.shape)) != 1) {
        fail(place, "\"{}\" needs one class number for each example, found the shape {}", key,
             shapeText(exampleShape(source.array.shape)));
    }
}

float classMeant(const Value& item, const Names& names) {
    if (!item.isString()) {
        const Index count = names.empty() ? kLargestExactIndex : std::ssize(names);
        return static_cast<float>(item.asInteger(0, count - 1));
    }
    if (names.empty()) {
        item.reject("class numbers, as these classes have no names");
    }
    return static_cast<float>(std::ranges::find(names, item.asChoice(names)) - names.begin());
}

/// Tells of labels that differ as a slip of the hand makes them differ, and of those that are
/// written differently, such as 1.1 and 1.10, and yet are one class.
void tellOfLookalikes(Source& source, const Names& labels, const Value& keys) {
    const bool numeric = allNumbers(labels);
    std::map<LabelKey, std::string> firstOfKey;
    for (const std::string& label : labels) {
        const std::string form = label.substr(0, label.find_last_not_of('.') + 1);
        const std::string& first =
            firstOfKey.emplace(labelKey(form, numeric, keys), label).first->second;
        if (first != label &&
            (numeric || comparedLabel(first, keys) != comparedLabel(label, keys))) {
            source.remarks.push_back(
                {fmt::format("{} and {} {}", quotedCell(first), quotedCell(label),
                             numeric
                                 ? "are the same number, and so count as one class"
                                 : "count as different classes; if they are one, spell them alike"),
                 true});
            return;
        }
    }
}

void requireOneCase(const ExampleLabels& labels) {
    if (const auto alike = firstDifferingInCase(labels.names)) {
        const std::string both = fmt::format("{} and {}", quotedCell(labels.names[alike->first]),
                                             quotedCell(labels.names[alike->second]));
        throw Undecided(labels.places[alike->second],
                        both + " differ only in letter case; say match_case = false if they are "
                               "one class, or match_case = true if they are two",
                        "match_case",
                        {{both + " are one class", false}, {both + " are two classes", true}});
    }
}

/// `values` holds indices into `labels` before, and class numbers after.
Names numberClasses(const Names& labels, const std::vector<Place>& places, Floats& values,
                    const Value& keys, const Names* training) {
    const Names& known = training != nullptr ? *training : labels;
    const bool numeric = allNumbers(known);
    std::map<LabelKey, std::size_t> classOf;
    for (std::size_t i = 0; i < known.size(); ++i) {
        classOf.emplace(labelKey(known[i], numeric, keys), i);
    }
    Names names = training != nullptr ? *training : Names();
    if (training == nullptr) {
        for (auto& [key, number] : classOf) {
            names.push_back(labels[std::exchange(number, names.size())]);
        }
    }
    std::vector<float> numbers;
    for (std::size_t i = 0; i < labels.size(); ++i) {
        const auto found = classOf.find(labelKey(labels[i], numeric, keys));
        if (found == classOf.end()) {
            fail(places[i], "the class {} is not in the training data{}", quotedCell(labels[i]),
                 didYouMean(labels[i], names));
        }
        numbers.push_back(static_cast<float>(found->second));
    }
    for (float& value : values) {
        value = std::isnan(value) ? 0 : numbers[static_cast<std::size_t>(value)];
    }
    return names;
}

} // namespace

Source classSource(ExampleLabels labels, const Value& keys, const FieldInfo* training,
                   Place place) {
    const bool known = training != nullptr && !training->classNames.empty();
    Source source{.array = {.shape = {std::ssize(labels.values)}, .whole = true},
                  .place = std::move(place),
                  .kind = FieldInfo::Kind::Classes};
    if (!known && keys.find("match_case") == nullptr) {
        requireOneCase(labels);
    }
    for (Index i = 0; i < std::ssize(labels.values); ++i) {
        if (std::isnan(labels.values.begin()[i])) {
            source.lacking.push_back(i);
        }
    }
    source.classNames = numberClasses(labels.names, labels.places, labels.values, keys,
                                      known ? &training->classNames : nullptr);
    source.array.floats = std::move(labels.values);
    if (!known) {
        tellOfLookalikes(source, labels.names, keys);
    }
    return source;
}

Source labelsOfSource(const Source& owner, const Value& keys, const FieldInfo* training,
                      const std::string& name) {
    if (owner.labels.values.empty()) {
        fail(fieldPlace(keys, name), "\"{}\" has no classes: {}", keys.at("labels_of").asString(),
             owner.labels.whyNone);
    }
    Source source = classSource(owner.labels, keys, training, owner.place);
    source.files = owner.files;
    source.clips = owner.clips;
    source.found = owner.found;
    source.derived = true;
    return source;
}

std::string comparedLabel(const std::string& label, const Value& keys) {
    const Value* matchCase = keys.find("match_case");
    return matchCase == nullptr || matchCase->asBool() ? label : caseFoldedText(label);
}

std::optional<std::pair<std::size_t, std::size_t>> firstDifferingInCase(const Names& names) {
    std::map<std::string, std::size_t> firstOfForm;
    for (std::size_t i = 0; i < names.size(); ++i) {
        const std::size_t first = firstOfForm.emplace(caseFoldedText(names[i]), i).first->second;
        if (names[first] != names[i]) {
            return std::pair(first, i);
        }
    }
    return std::nullopt;
}

void nameClasses(Source& source, const Value& keys, const Place& place) {
    const Value* given = keys.find("class_names");
    if (given == nullptr) {
        return;
    }
    requireClassNumbers(source, "class_names", place);
    source.classNames = given->asNames();
    source.kind = FieldInfo::Kind::Classes;
    for (Index i = 0; i < source.array.shape[0]; ++i) {
        const float number = source.array.at(i);
        if (number < 0 || number >= static_cast<float>(source.classNames.size()) ||
            number != std::floor(number)) {
            fail(place, "\"class_names\" has {} names, and the class number at index {} is {}",
                 source.classNames.size(), i, number);
        }
    }
}

std::vector<bool> keepClasses(Source& source, const Value& kept, const Place& place) {
    requireClassNumbers(source, "keep_classes", place);
    std::map<float, float> renumbered;
    Names names;
    for (const Value& item : kept.asArray()) {
        const float number = classMeant(item, source.classNames);
        if (!renumbered.emplace(number, static_cast<float>(names.size())).second) {
            fail(place, "\"keep_classes\" lists class {} twice", number);
        }
        names.push_back(source.classNames.empty()
                            ? fmt::format("{}", number)
                            : source.classNames[static_cast<std::size_t>(number)]);
    }
    std::vector<bool> examples(static_cast<std::size_t>(source.array.shape[0]));
    Floats values(examples.size());
    for (Index i = 0; i < std::ssize(values); ++i) {
        if (const auto found = renumbered.find(source.array.at(i)); found != renumbered.end()) {
            values[static_cast<std::size_t>(i)] = found->second;
            examples[static_cast<std::size_t>(i)] = true;
        }
    }
    source.array = {.shape = source.array.shape, .whole = true, .floats = std::move(values)};
    source.kind = FieldInfo::Kind::Classes;
    source.classNames = std::move(names);
    return examples;
}

} // namespace thaw
