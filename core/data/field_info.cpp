#include "core/data/field_info.h"

#include <algorithm>

namespace thaw {

namespace {

constexpr Index kMostStoredCount = Index{1} << 40;

const Names& kindNames() {
    static const Names kNames{"numbers", "classes", "image", "sound"};
    return kNames;
}

Value floatList(const std::vector<float>& numbers) {
    Value::Array items;
    for (const float number : numbers) {
        items.emplace_back(static_cast<double>(number));
    }
    return items;
}

float storedFloat(const Value& number) {
    constexpr double kLargest = std::numeric_limits<float>::max();
    return static_cast<float>(number.asNumber(-kLargest, kLargest));
}

std::vector<float> storedFloats(const Value& list) {
    std::vector<float> numbers;
    std::ranges::transform(list.asArray(), std::back_inserter(numbers), storedFloat);
    return numbers;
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

    const Index size = elementCount(field.shape);
    const Index period = elementCount({field.statisticRun, std::ssize(field.mean)});
    const bool image = field.kind == FieldInfo::Kind::Image;
    if (field.shape.size() >= kMostAxes || field.mean.size() != field.deviation.size() ||
        (period > 0 && size % period != 0) || field.picture.size() != (image ? 3U : 0U) ||
        (image && elementCount(field.picture) != size)) {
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
        stored.set("scale", static_cast<double>(field.scale));
        stored.set("class_names", field.classNames);
        stored.set("picture", field.picture);
        stored.set("channels_last", field.channelsLast);
        stored.set("mean", floatList(field.mean));
        stored.set("deviation", floatList(field.deviation));
        stored.set("statistic_run", field.statisticRun);
        stored.set("sample_rate", field.sampleRate);
        stored.set("hash", field.hash);
    }
    return fields;
}

DataInfo dataInfoFrom(const Value& stored) {
    DataInfo info;
    std::ranges::transform(stored.asArray(), std::back_inserter(info), fieldInfoFrom);
    return info;
}

} // namespace thaw
