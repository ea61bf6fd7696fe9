#include "core/session/kept_split.h"

#include "core/data/data.h"
#include "core/experiment/paths.h"
#include "core/formats/json.h"
#include "core/formats/safetensors.h"
#include "core/formats/toml.h"

#include <algorithm>
#include <array>

namespace thaw {

namespace {

constexpr std::array kSplitKeys{"validation_split", "split_seed", "stratify"};

Value splitKeysOf(const Value& document) {
    const Value* seed = document.find("seed");
    Value keys(Value::Table{{"validation_split", 0.0},
                            {"split_seed", seed != nullptr ? seed->asInteger() : 0}});
    const Value* training = document.find("training");
    for (const char* key : kSplitKeys) {
        if (const Value* given = training != nullptr ? training->find(key) : nullptr) {
            keys.set(key, *given);
        }
    }
    return keys;
}

std::optional<KeptSplit> splitOfFile(const std::filesystem::path& file) {
    const auto metadata = readSafetensorsMetadata(file);
    const auto part = [&](const char* key) { return parseJson(metadata.at(key), file.string()); };
    if (metadata.contains(kSplitKey)) {
        const Value stored = part(kSplitKey);
        KeptSplit split{stored.at("keys")};
        for (const std::string& hash : stored.at("hashes").asNames()) {
            split.fields.push_back({hash});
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

Experiment withSplitKeys(const Experiment& experiment, const Value& keys) {
    Value document = experiment.document;
    Value& training = document.find("training") != nullptr ? *document.find("training")
                                                           : document.set("training", Value());
    for (const auto& [key, value] : keys.asTable()) {
        training.set(key, value);
    }
    if (keys.find("validation_split") != nullptr && keys.find("stratify") == nullptr) {
        training.erase("stratify");
    }
    return experimentFrom(std::move(document), experiment.place.file);
}

/// Whether the experiment has the examples that the weights had. `data` is split as theirs was.
/// Throws if it reads one of their files and that has changed.
bool hasKeptExamples(const Experiment& experiment, const DataInfo& data, const KeptSplit& kept) {
    bool same = false;
    for (const FieldSpec& field : experiment.data.train) {
        const auto now = std::ranges::find(data, field.name, &FieldInfo::name);
        const Value* path = pathOfField(field.source);
        for (const KeptSplit::Field& then : kept.fields) {
            const Value* pathThen = pathOfField(then.source);
            const bool sameSource = path != nullptr && pathThen != nullptr && *path == *pathThen;
            if (now == data.end() || (!sameSource && now->hash != then.hash)) {
                continue;
            }
            same = true;
            if (now->hash != then.hash && (field.source == then.source ||
                                           now->trainCount + now->validationCount != then.count)) {
                fail({path->asString()},
                     "gives other examples, or another split, than when the kept weights trained "
                     "on it, so "
                     "\"validation_split\" could hold out some that they have seen; name unseen "
                     "ones under [data.validation], or start without those weights");
            }
        }
    }
    return same;
}

void requireKeptSplit(const Experiment& experiment, const Data& data, const KeptSplit& kept,
                      const Progress& progress, int threads) {
    Value keys = splitKeysOf(experiment.document);
    if (keys == kept.keys) {
        hasKeptExamples(experiment, data.info(), kept);
        return;
    }
    const auto before = Data::load(withSplitKeys(experiment, kept.keys).data, progress, threads);
    if (!hasKeptExamples(experiment, before->info(), kept)) {
        return;
    }
    // Single examples are held out in one order, so a smaller share is a part of a larger one.
    const Value& share = kept.keys.at("validation_split");
    keys.set("validation_split", share);
    if (keys == kept.keys && keys.find("stratify") == nullptr &&
        experiment.data.validationSplit <= share.asNumber() &&
        std::ranges::count(data.info(), FieldInfo::Kind::Sound, &FieldInfo::kind) == 0) {
        return;
    }
    fail(experiment.document.at("training").at("validation_split").place(),
         "this would hold out examples that the kept weights have trained on, with {}; keep those "
         "settings, name unseen examples under [data.validation], or start without the weights",
         inlineToml(kept.keys));
}

} // namespace

std::optional<KeptSplit> splitOf(const Value& document, const DataInfo& data,
                                 std::int64_t stepsDone) {
    // A run that began with trained weights was given their seed.
    const Value* training = document.find("training");
    if (stepsDone == 0 && (training == nullptr || training->find("split_seed") == nullptr)) {
        return std::nullopt;
    }
    KeptSplit split{splitKeysOf(document)};
    for (const FieldInfo& field : data) {
        const Value* source = document.at("data").at("train").find(field.name);
        split.fields.push_back({field.hash, field.trainCount + field.validationCount,
                                source != nullptr ? *source : Value()});
    }
    return split;
}

std::string splitText(const KeptSplit& split) {
    Names hashes;
    std::ranges::transform(split.fields, std::back_inserter(hashes), &KeptSplit::Field::hash);
    return jsonText(Value::Table{{"keys", split.keys}, {"hashes", hashes}});
}

std::shared_ptr<const Data> loadKeepingSplit(Experiment& experiment, const Progress& progress,
                                             int threads, std::optional<KeptSplit> adopted) {
    std::optional<KeptSplit> kept = std::move(adopted);
    const auto& checkpoint = experiment.training.fromCheckpoint;
    if (const auto& start = checkpoint ? checkpoint : experiment.model.weights; start && !kept) {
        kept = splitOfFile(*start);
    }
    const Value* training = experiment.document.find("training");
    if (kept && (training == nullptr || training->find("split_seed") == nullptr)) {
        experiment =
            withSplitKeys(experiment, Value::Table{{"split_seed", kept->keys.at("split_seed")}});
    }
    std::shared_ptr<const Data> data = Data::load(experiment.data, progress, threads);
    if (kept && experiment.data.validationSplit > 0) {
        requireKeptSplit(experiment, *data, *kept, progress, threads);
    }
    return data;
}

} // namespace thaw
