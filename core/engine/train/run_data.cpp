#include "core/engine/train/run_data.h"

#include "core/base/text.h"
#include "core/data/data.h"
#include "core/experiment/earlier_readings.h"
#include "core/experiment/paths.h"
#include "core/formats/toml.h"

#include <algorithm>

namespace thaw {

namespace {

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

/// Whether the experiment has the examples that the weights had, as far as whole fields tell.
/// `data` is split as theirs was. Throws if it reads one of their files and that has changed.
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
                throw SeenByWeights(
                    {path->asString()},
                    "gives other examples, or another split, than when the kept weights trained "
                    "on it, so "
                    "\"validation_split\" could hold out some that they have seen; name unseen "
                    "ones under [data.validation], or start without those weights");
            }
        }
    }
    return same;
}

[[noreturn]] void refuseOtherSplit(const Experiment& experiment, const KeptSplit& kept) {
    throw SeenByWeights(
        experiment.document.at("training").at("validation_split").place(),
        fmt::format("this would hold out examples that the kept weights have trained on, with {}; "
                    "keep those settings, name unseen examples under [data.validation], or start "
                    "without the weights",
                    inlineToml(kept.keys)));
}

/// For examples that cannot be known by their content: they must lie where they lay.
void requireSamePlaces(const Experiment& experiment, const Data& data, const KeptSplit& kept,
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
    if (keys != kept.keys || keys.find("stratify") != nullptr ||
        experiment.data.validationSplit > share.asNumber() ||
        std::ranges::count(data.info(), FieldInfo::Kind::Sound, &FieldInfo::kind) > 0) {
        refuseOtherSplit(experiment, kept);
    }
}

/// Whether an example that has not changed has the fingerprint that it had. It does not where the
/// inputs take other columns, say.
bool isReadAsKept(const Experiment& experiment, const DataInfo& data, const KeptSplit& kept) {
    for (std::size_t i = 0; i < data.size() && i < kept.fields.size(); ++i) {
        if (experiment.data.train[i].source != kept.fields[i].source ||
            data[i].shape != kept.fields[i].shape) {
            return false;
        }
    }
    return data.size() == kept.fields.size();
}

/// Formats 1 and 2 stored no fingerprints, but their data may still be there as it was.
SeenExamples seenInDataOf(const KeptSplit& kept, const Progress& progress, int threads) {
    try {
        Value document = kept.document;
        keepEarlierReadings(document);
        const auto data = Data::load(experimentFrom(document, "run").data, progress, threads);
        const bool same = std::ranges::equal(data->info(), kept.fields, {}, &FieldInfo::hash,
                                             &KeptSplit::Field::hash);
        return same && !kept.fields.empty() ? data->info()[0].seen : SeenExamples();
    } catch (const Error&) {
        return {};
    }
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
    if (!kept) {
        return Data::load(experiment.data, progress, threads);
    }
    std::shared_ptr<const Data> data =
        Data::load(experiment.data, progress, threads,
                   kept->seen.text().empty() ? seenInDataOf(*kept, progress, threads) : kept->seen);
    const Overlap& overlap = data->overlap();
    if (experiment.data.validationSplit == 0) {
        return data;
    }
    if (!overlap.judged || (overlap.seen == 0 && !isReadAsKept(experiment, data->info(), *kept))) {
        requireSamePlaces(experiment, *data, *kept, progress, threads);
    } else if (overlap.passedOver > 0 && overlap.spare <= 0 &&
               splitKeysOf(experiment.document) != kept->keys) {
        // The unseen examples leave no choice, so the new settings would do nothing.
        refuseOtherSplit(experiment, *kept);
    }
    return data;
}

/// How a field differs from what the run recorded; empty if it does not.
std::string changeOfField(const FieldInfo& then, const FieldInfo& now) {
    if (then.shape != now.shape) {
        return fmt::format("its examples had the shape {}, and now have {}", shapeText(then.shape),
                           shapeText(now.shape));
    }
    if (then.trainCount != now.trainCount || then.validationCount != now.validationCount) {
        return fmt::format("it had {} training and {} validation examples, and now has {} and {}",
                           grouped(then.trainCount), grouped(then.validationCount),
                           grouped(now.trainCount), grouped(now.validationCount));
    }
    if (then.classNames != now.classNames) {
        return fmt::format("its classes were {}, and now are {}", listNames(then.classNames),
                           listNames(now.classNames));
    }
    return then.hash == now.hash ? "" : "its numbers are different, by their hash";
}

Place placeOfField(const Experiment& experiment, const std::string& name) {
    Place place = experiment.place.in(fmt::format("field \"{}\"", name));
    for (const FieldSpec& field : experiment.data.train) {
        if (const Value* path = field.name == name ? pathOfField(field.source) : nullptr) {
            place.file = path->asString();
        }
    }
    return place;
}

std::shared_ptr<const Data> loadRecordedData(const BackendOrder& order) {
    const Checkpoint& checkpoint = *order.checkpoint;
    const char* advice =
        checkpoint.format == kStoredFormat
            ? ""
            : "; if the files are as they were, the version of Thaw that made the run misread "
              "them: "
              "export its weights, and name them as \"weights\" under [model] for a new run";
    // Only a run that began with trained weights was split by what those had seen.
    const Value* training = order.experiment.document.find("training");
    const bool inherited =
        training != nullptr && training->find("split_seed") != nullptr && !checkpoint.data.empty();
    std::shared_ptr<const Data> data;
    try {
        data = Data::load(order.experiment.data, order.progress, order.cpu.threads,
                          inherited ? checkpoint.data[0].seen : SeenExamples());
    } catch (const SeenByWeights& error) {
        throw NoRunData(error.place(), "the data has changed since the run began");
    } catch (const Error& error) {
        throw NoRunData(error.place(),
                        error.cause() +
                            "; if the data has moved, give its place with --data FIELD=PATH" +
                            advice);
    }
    for (const FieldInfo& then : checkpoint.data) {
        const auto now = std::ranges::find(data->info(), then.name, &FieldInfo::name);
        const std::string change =
            now == data->info().end() ? "it is gone" : changeOfField(then, *now);
        if (!change.empty()) {
            throw NoRunData(placeOfField(order.experiment, then.name),
                            "the data has changed since the run began: " + change + advice);
        }
    }
    return data;
}

} // namespace

std::shared_ptr<const Data> dataFor(BackendOrder& order) {
    if (order.described != nullptr) {
        return Data::described(*order.described);
    }
    if (order.data != nullptr && order.data->loaded()) {
        return order.data;
    }
    return order.checkpoint != nullptr
               ? loadRecordedData(order)
               : loadKeepingSplit(order.experiment, order.progress, order.cpu.threads, order.split);
}

} // namespace thaw
