#include "core/experiment/experiment.h"

#include "core/base/files.h"
#include "core/experiment/overrides.h"
#include "core/experiment/paths.h"
#include "core/formats/saved_models.h"
#include "core/formats/toml.h"

#include <algorithm>
#include <set>

namespace thaw {

namespace {

constexpr std::int64_t kExperimentFormat = 1;

/// Keeps the names of one kind of thing apart and printable.
class NameRegister {
public:
    explicit NameRegister(std::string kind) : m_kind(std::move(kind)) {}

    std::string add(const std::string& name, const Place& place) {
        const auto control = [](unsigned char c) { return c < 0x20 || c == 0x7F; };
        if (name.empty() || name == "*" || std::ranges::any_of(name, control)) {
            fail(place, "{} cannot be the name of {}", inlineToml(name), m_kind);
        }
        if (!m_names.insert(name).second) {
            fail(place, "\"{}\" is already the name of {}", name, m_kind);
        }
        return name;
    }

    std::string add(const Value& name) { return add(name.asString(), name.place()); }

private:
    std::string m_kind;
    std::set<std::string> m_names;
};

const Value& sectionOf(const Value& table, std::string_view key) {
    static const Value kEmpty;
    const Value* section = table.find(key);
    if (section == nullptr) {
        return kEmpty;
    }
    if (!section->isTable()) {
        section->reject("a table");
    }
    return *section;
}

const Value& tablesOf(const Value& document, std::string_view key) {
    static const Value kNone{Value::Array()};
    const Value* list = document.find(key);
    if (list != nullptr && list->isTable()) {
        fail(list->place(), "expected [[{0}]] with double brackets, found [{0}]", key);
    }
    return list == nullptr ? kNone : *list;
}

std::optional<std::int64_t> countOf(const Value& table, std::string_view key, std::int64_t least) {
    constexpr std::int64_t kMostCount = 1'000'000'000'000'000;
    const Value* value = table.find(key);
    if (value == nullptr) {
        return std::nullopt;
    }
    value->asInteger(least);
    return value->asInteger(least, kMostCount);
}

bool flagOf(const Value& table, std::string_view key) {
    return table.find(key) == nullptr || table.at(key).asBool();
}

std::vector<FieldSpec> fieldsOf(const Value& split) {
    NameRegister names("a field");
    std::vector<FieldSpec> fields;
    for (const auto& [name, source] : split.asTable()) {
        fields.push_back({names.add(name, source.place()), source});
    }
    return fields;
}

DataSpec readDataSection(const Value& document, std::uint64_t seed) {
    const Value& data = sectionOf(document, "data");
    DataSpec spec{fieldsOf(sectionOf(data, "train")), fieldsOf(sectionOf(data, "validation"))};
    spec.seed = seed;
    const Value* splitSeed = sectionOf(document, "training").find("split_seed");
    spec.splitSeed =
        splitSeed != nullptr ? static_cast<std::uint64_t>(splitSeed->asInteger(0)) : seed;
    spec.place = document.find("data") != nullptr ? data.place() : Place{document.place().file};
    if (const Value* split = sectionOf(document, "training").find("validation_split")) {
        spec.validationSplit = split->asNumber(0, 1);
        if (spec.validationSplit == 1) {
            split->reject("below 1");
        }
        if (spec.validationSplit > 0 && !spec.validation.empty()) {
            fail(split->place(), "give either validation_split or [data.validation], not both");
        }
    }
    if (const Value* field = sectionOf(document, "training").find("stratify")) {
        if (spec.validationSplit == 0) {
            fail(field->place(),
                 R"("stratify" says how "validation_split" holds examples out, so it needs that)");
        }
        spec.stratify = *field;
    }
    return spec;
}

bool namesField(const Value& table, std::string_view key, const std::string& field) {
    const Value* value = table.find(key);
    return value != nullptr &&
           std::ranges::count(value->isArray() ? value->asArray() : Value::Array{*value},
                              Value(field)) > 0;
}

Names targetFields(const Experiment& experiment) {
    Names targets;
    for (const FieldSpec& field : experiment.data.train) {
        const auto isInput = [&](const Value& layer) {
            return namesField(layer, "input", field.name);
        };
        const auto isTarget = [&](const LossSpec& loss) {
            return namesField(loss.table, "target", field.name);
        };
        if (std::ranges::any_of(experiment.losses, isTarget) &&
            std::ranges::none_of(experiment.model.layers, isInput)) {
            targets.push_back(field.name);
        }
    }
    return targets;
}

ModelSpec readModelSection(const Value& model) {
    model.allowKeys(experimentKeys("model"), "[model]");
    ModelSpec spec{model.at("layers").asArray(), sectionOf(model, "tie")};
    if (spec.layers.empty()) {
        model.at("layers").reject("a list of at least one layer");
    }
    for (const Value& layer : spec.layers) {
        if (!layer.isTable()) {
            layer.reject(R"(a list of tables such as { name = "a", type = "relu" })");
        }
    }
    if (const Value* weights = model.find("weights")) {
        spec.weights = weights->asString();
    }
    if (const Value* fresh = model.find("fresh")) {
        fresh->asNames();
        spec.fresh = *fresh;
    }
    if (const Value* shapes = model.find("shapes")) {
        spec.shapes = *shapes;
    }
    spec.place = model.place();
    return spec;
}

/// A misspelt "name" would otherwise be reported as missing, without a hint.
const Value& nameOf(const Value& table) {
    if (table.find("name") == nullptr) {
        for (const auto& [key, value] : table.asTable()) {
            Names others = experimentKeys("loss");
            others.insert(others.end(), {"prediction", "target", "over"});
            if (didYouMean(key, others) == didYouMean(key, {"name"})) {
                fail(value.place(), R"(unknown key "{}" in a loss; did you mean "name"?)", key);
            }
        }
    }
    return table.at("name");
}

std::vector<LossSpec> readLosses(const Value& list) {
    NameRegister names("a loss");
    std::vector<LossSpec> losses;
    for (const Value& table : list.asArray()) {
        const Value* weight = table.find("weight");
        losses.push_back({names.add(nameOf(table)), weight == nullptr ? 1 : readWeight(*weight),
                          flagOf(table, "enabled"), table});
    }
    return losses;
}

Names lossesOfObjective(const Value& listed, const Names& known) {
    Names names = listed.asNames();
    if (names == Names{"*"}) {
        return known;
    }
    if (names.empty()) {
        listed.reject("a list of at least one loss");
    }
    for (const std::string& name : names) {
        if (std::ranges::count(known, name) == 0) {
            fail(listed.place(), "unknown loss \"{}\"{}", name, didYouMean(name, known));
        }
        if (std::ranges::count(names, name) > 1) {
            fail(listed.place(), "the loss \"{}\" is listed twice", name);
        }
    }
    return names;
}

std::vector<ObjectiveSpec> readObjectives(const Value& document,
                                          const std::vector<LossSpec>& losses) {
    const Value& shared = sectionOf(document, "optimizer");
    Names lossNames;
    for (const LossSpec& loss : losses) {
        lossNames.push_back(loss.name);
    }
    NameRegister names("an objective");
    std::vector<ObjectiveSpec> objectives;
    for (const Value& table : tablesOf(document, "objective").asArray()) {
        table.allowKeys(experimentKeys("objective"), "an objective");
        ObjectiveSpec& objective = objectives.emplace_back();
        objective.name = names.add(table.at("name"));
        if (objective.name.find('@') != std::string::npos) {
            table.at("name").reject("without \"@\", which joins it to a submodel in the metrics");
        }
        objective.losses = lossesOfObjective(table.at("losses"), lossNames);
        const Value* trains = table.find("trains");
        if (trains != nullptr) {
            objective.trains = trains->asNames();
        }
        objective.enabled = flagOf(table, "enabled");
        objective.optimizer = readOptimizerSettings(shared, sectionOf(table, "optimizer"));
        objective.place = trains != nullptr ? trains->place() : table.place();
    }
    if (objectives.empty()) {
        objectives.push_back({.name = "total",
                              .losses = lossNames,
                              .optimizer = readOptimizerSettings(shared, Value()),
                              .place = {document.place().file}});
    }
    return objectives;
}

TrainingSpec readTrainingSection(const Value& training) {
    training.allowKeys(experimentKeys("training"), "[training]");
    TrainingSpec spec;
    spec.steps = countOf(training, "steps", 0);
    spec.batchSize = countOf(training, "batch_size", 1).value_or(spec.batchSize);
    spec.shuffle = flagOf(training, "shuffle");
    spec.validateEvery = countOf(training, "validate_every", 1);
    spec.checkpointEvery = countOf(training, "checkpoint_every", 1);
    if (const Value* metric = training.find("best_by")) {
        if (metric->isTable()) {
            metric->allowKeys({"metric", "maximize"}, "\"best_by\"");
            flagOf(*metric, "maximize");
        }
        spec.bestBy = (metric->isTable() ? metric->at("metric") : *metric).asString();
    }
    if (const Value* cache = training.find("cache_mib")) {
        spec.cacheBytes = static_cast<std::int64_t>(cache->asNumber(0, 1e9) * 0x1p20);
    }
    if (const Value* precision = training.find("precision")) {
        spec.bfloat16 = precision->asChoice({"float32", "bfloat16"}) == "bfloat16";
    }
    spec.probes = flagOf(training, "probes");
    if (const Value* checkpoint = training.find("from_checkpoint")) {
        spec.fromCheckpoint = checkpoint->asString();
    }
    return spec;
}

} // namespace

Experiment experimentFrom(Value document, const std::filesystem::path& file) {
    // Before the keys, which a later format may have more of.
    if (const Value* format = document.find("format");
        format != nullptr && format->asInteger(1) > kExperimentFormat) {
        fail(format->place(), "format {} is from a later version of Thaw; this one reads format {}",
             format->asInteger(), kExperimentFormat);
    }
    if (const Value* script = document.find("script")) {
        return {.name = document.at("name").asString(),
                .framework = script->at("framework").asString(),
                .training = readTrainingSection(sectionOf(document, "training")),
                .schedule = scheduleFrom(tablesOf(document, "schedule")),
                .document = document,
                .place = {file.string()}};
    }
    document.allowKeys(experimentKeys(""), "the experiment");
    sectionOf(document, "data").allowKeys(experimentKeys("data"), "[data]");
    if (document.find("model") == nullptr) {
        fail({file.string()}, "expected an experiment, and found no [model]");
    }
    if (document.find("name") == nullptr) {
        document.set("name", file.stem().string());
    }
    std::error_code ignored;
    const std::filesystem::path folder = absolute(file, ignored).parent_path();
    const std::filesystem::path real = weakly_canonical(folder, ignored);
    resolvePaths(document, real.empty() ? folder : real);

    Experiment experiment;
    experiment.name = document.at("name").asString();
    if (const Value* description = document.find("description")) {
        experiment.description = description->asString();
    }
    if (const Value* seed = document.find("seed")) {
        experiment.seed = static_cast<std::uint64_t>(seed->asInteger(0));
    }
    experiment.training = readTrainingSection(sectionOf(document, "training"));
    experiment.data = readDataSection(document, experiment.seed);
    experiment.model = readModelSection(sectionOf(document, "model"));
    experiment.losses = readLosses(tablesOf(document, "loss"));
    experiment.data.targets = targetFields(experiment);
    experiment.objectives = readObjectives(document, experiment.losses);
    experiment.schedule = scheduleFrom(tablesOf(document, "schedule"));
    experiment.place = {file.string()};
    experiment.document = std::move(document);
    return experiment;
}

Experiment parseExperiment(std::string_view text, const std::filesystem::path& file,
                           const Names& overrides) {
    Value document = parseToml(text, file.string());
    for (const std::string& assignment : overrides) {
        applyOverride(document, assignment);
    }
    return experimentFrom(std::move(document), file);
}

Experiment loadExperiment(const std::filesystem::path& file, const Names& overrides) {
    refuseSavedModel(file);
    return parseExperiment(readFile(file, kMostTomlBytes), file, overrides);
}

} // namespace thaw
