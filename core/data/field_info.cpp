#include "core/data/field_info.h"

#include <algorithm>

namespace thaw {

namespace {

constexpr Index kMostStoredCount = Index{1} << 40;

const Names& kindNames() {
    static const Names kNames{"numbers", "classes", "image", "sound"};
    return kNames;
}

const Names& columnKindNames() {
    static const Names kNames{"numbers", "dates", "text", "labels", "unused"};
    return kNames;
}

Value floatList(const std::vector<double>& numbers) {
    return Value::Array(numbers.begin(), numbers.end());
}

double storedFloat(const Value& number) {
    constexpr double kLargest = std::numeric_limits<float>::max();
    return number.asNumber(-kLargest, kLargest);
}

std::vector<double> storedFloats(const Value& list) {
    std::vector<double> numbers;
    std::ranges::transform(list.asArray(), std::back_inserter(numbers), storedFloat);
    return numbers;
}

Value columnAsValue(const ColumnInfo& column) {
    Value stored(Value::Table{{"heading", column.heading},
                              {"kind", columnKindNames()[static_cast<std::size_t>(column.kind)]},
                              {"format", column.format},
                              {"values", column.values}});
    if (column.median) {
        stored.set("median", *column.median);
    }
    return stored;
}

ColumnInfo columnInfoFrom(const Value& stored) {
    const Names& kinds = columnKindNames();
    const Value* median = stored.find("median");
    return {stored.at("heading").asString(),
            static_cast<ColumnInfo::Kind>(
                std::ranges::find(kinds, stored.at("kind").asChoice(kinds)) - kinds.begin()),
            stored.at("values").asNames(),
            median != nullptr ? std::optional(storedFloat(*median)) : std::nullopt,
            stored.at("format").asString()};
}

FieldInfo fieldInfoFrom(const Value& stored) {
    FieldInfo field;
    field.name = stored.at("name").asString();
    const auto kind = std::ranges::find(kindNames(), stored.at("kind").asChoice(kindNames()));
    field.kind = static_cast<FieldInfo::Kind>(kind - kindNames().begin());
    field.shape = stored.at("shape").asIntegers(1, kMostStoredCount);
    field.trainCount = stored.at("train_count").asInteger(1, kMostStoredCount);
    field.validationCount = stored.at("validation_count").asInteger(0, kMostStoredCount);
    field.independent = stored.at("independent").asBool();
    field.pairedWith = stored.at("paired_with").asString();
    field.rescaled = stored.at("rescaled").asBool();
    field.scale = storedFloat(stored.at("scale"));
    field.classNames = stored.at("class_names").asNames();
    field.picture = stored.at("picture").asIntegers(1, kMostStoredCount);
    field.channelsLast = stored.at("channels_last").asBool();
    field.mean = storedFloats(stored.at("mean"));
    field.deviation = storedFloats(stored.at("deviation"));
    field.statisticRun = stored.at("statistic_run").asInteger(1, kMostStoredCount);
    field.sampleRate = static_cast<int>(stored.at("sample_rate").asInteger(0, 1 << 30));
    field.hash = stored.at("hash").asString();
    // Earlier formats lack these.
    const auto later = [&](std::string_view key, const Value& otherwise) {
        return stored.find(key) != nullptr ? stored.at(key) : otherwise;
    };
    field.singlePrecision = later("single_precision", !field.mean.empty()).asBool();
    std::ranges::transform(later("columns", Names()).asArray(), std::back_inserter(field.columns),
                           columnInfoFrom);
    field.augmented = later("augmented", false).asBool();
    field.labelNames = later("label_names", Names()).asNames();
    field.levels = storedFloats(later("levels", Names()));
    field.account = later("account", Names()).asNames();
    field.ignored = later("ignored", Names()).asNames();
    field.hasVoid = !field.ignored.empty();
    field.least = storedFloats(later("least", Names()));
    field.most = storedFloats(later("most", Names()));
    field.seen = SeenExamples(later("seen", "").asString());

    const Index size = elementCount(field.shape);
    const Index period = elementCount({field.statisticRun, std::ssize(field.mean)});
    const bool image = field.kind == FieldInfo::Kind::Image;
    if (field.shape.size() >= kMostAxes || field.mean.size() != field.deviation.size() ||
        (period > 0 && size % period != 0) || field.picture.size() != (image ? 3U : 0U) ||
        (image && elementCount(field.picture) != size) || field.least.size() != field.most.size() ||
        (field.least.size() > 1 && std::ssize(field.least) != size)) {
        fail(stored.place(), "the description of field \"{}\" contradicts itself", field.name);
    }
    return field;
}

} // namespace

std::string FieldInfo::drawGroup() const {
    if (!independent) {
        return {};
    }
    return pairedWith.empty() ? name : pairedWith;
}

Value toValue(const DataInfo& info) {
    Value::Array fields;
    for (const FieldInfo& field : info) {
        Value& stored = fields.emplace_back();
        stored.set("name", field.name);
        stored.set("kind", kindNames()[static_cast<std::size_t>(field.kind)]);
        stored.set("shape", field.shape);
        stored.set("train_count", field.trainCount);
        stored.set("validation_count", field.validationCount);
        stored.set("independent", field.independent);
        stored.set("paired_with", field.pairedWith);
        stored.set("rescaled", field.rescaled);
        stored.set("scale", field.scale);
        stored.set("class_names", field.classNames);
        stored.set("picture", field.picture);
        stored.set("channels_last", field.channelsLast);
        stored.set("mean", floatList(field.mean));
        stored.set("deviation", floatList(field.deviation));
        stored.set("statistic_run", field.statisticRun);
        stored.set("sample_rate", field.sampleRate);
        stored.set("hash", field.hash);
        stored.set("single_precision", field.singlePrecision);
        std::ranges::transform(field.columns,
                               std::back_inserter(stored.set("columns", Names()).asArray()),
                               columnAsValue);
        stored.set("augmented", field.augmented);
        stored.set("label_names", field.labelNames);
        stored.set("levels", floatList(field.levels));
        stored.set("account", field.account);
        stored.set("ignored", field.ignored);
        stored.set("least", floatList(field.least));
        stored.set("most", floatList(field.most));
        stored.set("seen", std::string(field.seen.text()));
    }
    return fields;
}

DataInfo dataInfoFrom(const Value& stored) {
    DataInfo info;
    std::ranges::transform(stored.asArray(), std::back_inserter(info), fieldInfoFrom);
    return info;
}

} // namespace thaw
