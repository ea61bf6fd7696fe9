#include "core/record/kept_split.h"

#include "core/formats/json.h"
#include "core/formats/safetensors.h"
#include "core/formats/toml.h"

#include <algorithm>

namespace thaw {

Value splitKeysOf(const Value& document) {
    const Value* seed = document.find("seed");
    Value keys(Value::Table{{"validation_split", 0.0},
                            {"split_seed", seed != nullptr ? seed->asInteger() : 0}});
    const Value* training = document.find("training");
    for (const char* key : {"validation_split", "split_seed", "stratify"}) {
        if (const Value* given = training != nullptr ? training->find(key) : nullptr) {
            keys.set(key, *given);
        }
    }
    return keys;
}

std::optional<KeptSplit> splitOfFile(const std::filesystem::path& file) {
    const auto metadata = openSafetensors(file).metadata;
    const auto part = [&](const char* key) { return parseJson(metadata.at(key), file.string()); };
    if (metadata.contains(kSplitKey)) {
        const Value stored = part(kSplitKey);
        KeptSplit split{stored.at("keys")};
        for (const std::string& hash : stored.at("hashes").asNames()) {
            split.fields.push_back({hash});
        }
        if (const Value* seen = stored.find("seen")) {
            split.seen = SeenExamples(seen->asString());
        }
        return split;
    }
    if (metadata.contains("thaw.experiment") && metadata.contains("thaw.data") &&
        metadata.contains("thaw.run")) {
        return splitOf(parseToml(metadata.at("thaw.experiment"), file.string()),
                       dataInfoFrom(part("thaw.data")), part("thaw.run").at("step").asInteger());
    }
    return std::nullopt;
}

std::optional<KeptSplit> splitOf(const Value& document, const DataInfo& data,
                                 std::int64_t stepsDone) {
    // A run that began with trained weights was given their seed.
    const Value* training = document.find("training");
    if (stepsDone == 0 && (training == nullptr || training->find("split_seed") == nullptr)) {
        return std::nullopt;
    }
    KeptSplit split{
        splitKeysOf(document), {}, data.empty() ? SeenExamples() : data[0].seen, document};
    for (const FieldInfo& field : data) {
        const Value* source = document.at("data").at("train").find(field.name);
        split.fields.push_back({field.hash, field.trainCount + field.validationCount,
                                source != nullptr ? *source : Value(), field.shape});
    }
    return split;
}

std::string splitText(const KeptSplit& split) {
    Names hashes;
    std::ranges::transform(split.fields, std::back_inserter(hashes), &KeptSplit::Field::hash);
    return jsonText(Value::Table{
        {"keys", split.keys}, {"hashes", hashes}, {"seen", std::string(split.seen.text())}});
}

} // namespace thaw
