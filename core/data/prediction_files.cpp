#include "core/data/prediction_files.h"

#include "core/base/files.h"
#include "core/data/data.h"
#include "core/data/treatment.h"
#include "core/formats/cell_text.h"
#include "core/formats/file_names.h"
#include "core/formats/npy.h"
#include "core/formats/npz.h"
#include "core/formats/safetensors.h"

#include <algorithm>
#include <numeric>

namespace thaw {

namespace {

namespace fs = std::filesystem;

bool isPictureInput(const Value& trained, const fs::path& file) {
    std::error_code ignored;
    return isImageName(file) || (is_directory(file, ignored) && trained.find("samples") == nullptr);
}

/// The keys that read `file` in place of the field's own source.
Value inputKeys(const FieldSpec& field, const FieldInfo* trained, const fs::path& file) {
    Value keys;
    const auto take = [&](const char* source, const Names& names) {
        keys.set(source, file.string());
        for (const std::string& name : names) {
            if (const Value* given = field.source.find(name)) {
                keys.set(name, *given);
            }
        }
    };
    std::error_code ignored;
    if (isPictureInput(field.source, file)) {
        take("images", {"size", "channels"});
        const Value* shape = field.source.find("shape");
        if (const Shape picture = shape != nullptr ? shape->asIntegers() : Shape();
            trained == nullptr && picture.size() == 3 && (picture[0] == 1 || picture[0] == 3)) {
            keys.set("channels", picture[0]);
            keys.set("size", exampleShape(picture));
        }
    } else if (isSoundName(file) || is_directory(file, ignored)) {
        take("audio", {"samples", "sample_rate"});
        if (keys.find("samples") == nullptr && trained != nullptr) {
            keys.set("samples", elementCount(trained->shape));
        }
    } else if (isTableName(file)) {
        take("file", tableKeys());
    } else {
        take("file", {});
        const Names arrays = isNpz(file) ? npzKeys(file) : Names();
        const Value* key = field.source.find("key");
        for (const std::string& name : {field.name, key != nullptr ? key->asString() : ""}) {
            if (std::ranges::find(arrays, name) != arrays.end()) {
                keys.set("key", name);
            }
        }
    }
    return keys;
}

/// Lays the examples out as the training data was. Sequences may be of another length.
FieldInfo fittedTo(FieldInfo trained, const FieldSpec& field, Source& source) {
    Shape& shape = source.array.shape;
    const bool picture = source.kind == FieldInfo::Kind::Image;
    if (picture && trained.channelsLast && trained.picture[0] > 1) {
        fail(source.place, "field \"{}\" has its channels last; give it an array, not images",
             field.name);
    }
    if (shape == trained.shape && !shape.empty()) {
        shape = withBatch(1, shape);
    }
    const Shape found = exampleShape(shape);
    const bool reshapes =
        picture || found.size() != trained.shape.size() ||
        (field.source.find("shape") != nullptr && field.source.find("generate") == nullptr);
    if (found == trained.shape ||
        (reshapes && elementCount(found) == elementCount(trained.shape))) {
        return trained;
    }
    const bool byColumn =
        trained.statisticRun == 1 && !found.empty() && found.back() == std::ssize(trained.mean);
    if (trained.mean.size() == 1) {
        trained.statisticRun = 1;
    } else if (!trained.mean.empty() && !byColumn) {
        fail(source.place, "field \"{}\" has examples of shape {}, found {}", field.name,
             shapeText(trained.shape), shapeText(found));
    }
    trained.shape = found;
    return trained;
}

/// The field as its keys alone describe it.
FieldInfo describedByKeys(const FieldSpec& field, const Source& source) {
    Value keys = field.source;
    if (keys.find("generate") == nullptr) {
        return describeField(field.name, keys, source);
    }
    // Generated numbers only hold the place of real ones, which need not have their size.
    const Value* shape = keys.find("shape");
    if (shape != nullptr &&
        (elementCount(shape->asIntegers()) != elementCount(exampleShape(source.array.shape)) ||
         shape->asIntegers().size() + 1 == source.array.shape.size())) {
        keys.erase("shape");
    }
    return describeField(field.name, keys, source);
}

std::string predictionCsv(const std::string& name, const Tensor& output) {
    const Index width = elementCount(exampleShape(output.shape));
    std::string text;
    for (Index i = 0; i < width; ++i) {
        text += csvCell(width > 1 ? fmt::format("{}_{}", name, i) : name);
        text += i + 1 < width ? ',' : '\n';
    }
    for (Index i = 0; i < output.size(); ++i) {
        fmt::format_to(std::back_inserter(text), "{}{}", output.data()[i],
                       (i + 1) % width != 0 ? ',' : '\n');
    }
    return text;
}

} // namespace

Tensor loadPredictionInput(const DataSpec& spec, const DataInfo& stored, const std::string& name,
                           const fs::path& file, const Progress& progress, int threads) {
    // An experiment that is only run for its outputs need not declare its fields.
    const auto declared = std::ranges::find(spec.train, name, &FieldSpec::name);
    const FieldSpec field = declared != spec.train.end() ? *declared : FieldSpec{name};
    const bool learnt = wantsMeasuring(field.source) ||
                        (field.source.find("labels") != nullptr && isTableName(file));
    const DataInfo info =
        stored.empty() && learnt ? Data::load(spec, progress, threads)->info() : stored;
    const auto match = std::ranges::find(info, name, &FieldInfo::name);
    const FieldInfo* trained = match != info.end() ? &*match : nullptr;

    auto source = std::make_shared<Source>(readSource(inputKeys(field, trained, file), name,
                                                      {.random = Random(0),
                                                       .training = trained,
                                                       .keepSilence = true,
                                                       .threads = threads,
                                                       .progress = progress}));
    const FieldInfo treatment =
        trained != nullptr ? fittedTo(*trained, field, *source) : describedByKeys(field, *source);
    requireFiniteResults(treatment, *source, source->place);

    std::vector<Index> rows(static_cast<std::size_t>(source->array.shape[0]));
    std::iota(rows.begin(), rows.end(), 0);
    Tensor input = Array::zeros(withBatch(std::ssize(rows), treatment.shape), Array::Storage::Float,
                                source->place)
                       .toTensor();
    gatherExamples({source}, treatment, rows, input.data());
    return input;
}

void checkPredictionFile(const fs::path& file) {
    const std::string ending = endingOf(file);
    if (ending != ".npy" && ending != ".csv" && ending != ".safetensors") {
        fail({file.string()}, "expected a name that ends in .npy, .csv or .safetensors");
    }
}

void writePrediction(const fs::path& file, const std::string& name, const Tensor& output) {
    checkPredictionFile(file);
    if (endingOf(file) == ".npy") {
        writeNpy(file, output);
    } else if (endingOf(file) == ".csv") {
        writeFile(file, predictionCsv(name, output));
    } else {
        writeSafetensors(file, {{{name, output}}});
    }
}

} // namespace thaw
