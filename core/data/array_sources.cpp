#include "core/data/sources.h"
#include "core/formats/array_file.h"
#include "core/formats/npz.h"

namespace thaw {

namespace {

void appendValues(const Value& item, std::size_t axis, Array& array) {
    if (axis == array.shape.size()) {
        array.whole = array.whole && item.isInteger();
        array.storage == Array::Storage::Double
            ? array.doubles.push_back(item.asAnyNumber())
            : array.floats.push_back(static_cast<float>(item.asAnyNumber()));
        return;
    }
    if (!item.isArray() || std::ssize(item.asArray()) != array.shape[axis]) {
        fail(item.place(),
             "the lists in \"values\" must be equally long: expected {} items, found {}",
             array.shape[axis], item.isArray() ? std::to_string(item.asArray().size()) : "no list");
    }
    for (const Value& inner : item.asArray()) {
        appendValues(inner, axis + 1, array);
    }
}

} // namespace

Source readValues(const Value& keys, const SourceContext& context) {
    const Value& values = keys.at("values");
    Array array{.shape = {std::ssize(values.asArray())},
                .storage = context.exact ? Array::Storage::Double : Array::Storage::Float,
                .whole = true};
    for (const Value* list = &values; !list->asArray().empty() && list->asArray()[0].isArray();) {
        list = list->asArray().data();
        array.shape.push_back(std::ssize(list->asArray()));
    }
    if (array.shape.size() > kMostAxes) {
        fail(values.place(), "\"values\" has {} axes, and the limit is {}", array.shape.size(),
             kMostAxes);
    }
    appendValues(values, 0, array);
    return {std::move(array)};
}

Source readFileSource(const Value& keys, const SourceContext& context) {
    const std::filesystem::path file = keys.at("file").asString();
    const Value* key = keys.find("key");
    std::unique_ptr<ByteSource> bytes;
    if (isZip(file)) {
        const Names arrays = npzKeys(file);
        if (arrays.empty()) {
            fail({file.string()},
                 "is a ZIP archive without .npy arrays, and no .xlsx or .ods workbook");
        }
        if (key == nullptr && arrays.size() > 1) {
            fail({file.string()}, "holds the arrays {}; choose one with \"key\"",
                 listNames(arrays));
        }
        bytes = openNpzArray(file, key != nullptr ? key->asString() : arrays.front());
    } else if (key != nullptr) {
        fail({file.string()}, "is not a .npz archive, so it has no array \"{}\"", key->asString());
    } else {
        bytes = openBytes(file);
    }
    ArrayHeader header = readArrayHeader(*bytes);
    header.exact = context.exact;
    Source source{readElements(*bytes, header, context.progress), bytes->place()};
    requireEnd(*bytes);
    return source;
}

} // namespace thaw
