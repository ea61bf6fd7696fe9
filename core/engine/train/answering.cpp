#include "core/engine/train/answering.h"

#include "core/data/answer_ranges.h"
#include "core/data/data.h"
#include "core/data/folder_files.h"
#include "core/data/treatment.h"
#include "core/engine/train/predictor.h"
#include "core/experiment/paths.h"
#include "core/formats/table.h"

#include <algorithm>

namespace thaw {

namespace {

/// The training data's description, as far as the inputs or the output depend on it.
DataInfo learntFromTraining(const Experiment& experiment, const std::vector<GivenInput>& inputs,
                            const std::string& target, bool restoring, const Progress& progress,
                            int threads) {
    const auto isThere = [](const FieldSpec& field) {
        const Value* path = pathOfField(field.source);
        std::error_code ignored;
        return path == nullptr || std::filesystem::exists(path->asString(), ignored) ||
               isPattern(path->asString());
    };
    const bool present = std::ranges::all_of(experiment.data.train, isThere) &&
                         std::ranges::all_of(experiment.data.validation, isThere);
    bool needed = false;
    bool helpful = false;
    for (const FieldSpec& field : experiment.data.train) {
        const Value& keys = field.source;
        if (std::ranges::count(inputs, field.name, &GivenInput::field) > 0) {
            needed = needed || wantsMeasuring(keys) || keys.find("labels") != nullptr ||
                     keys.find("masks") != nullptr;
            helpful = helpful || (present && keys.find("file") != nullptr &&
                                  isTableFile(keys.at("file").asString()));
        }
        if (field.name == target) {
            needed = needed || (restoring && wantsMeasuring(keys));
            helpful = helpful || restoring || pathOfField(keys) != nullptr ||
                      keys.find("labels_of") != nullptr || keys.find("class_names") != nullptr;
        }
    }
    // A model that needs nothing of its training data predicts without it.
    return needed || (helpful && present) ? Data::load(experiment.data, progress, threads)->info()
                                          : DataInfo();
}

/// As the run knows it, or else as its keys alone describe it.
FieldInfo targetOf(const DataSpec& spec, const DataInfo& data, const std::string& name,
                   const Tensor& output) {
    if (const auto known = std::ranges::find(data, name, &FieldInfo::name); known != data.end()) {
        return *known;
    }
    const Value& keys = std::ranges::find(spec.train, name, &FieldSpec::name)->source;
    return describeField(name, keys, {.array = {.shape = output.shape}});
}

void settleForm(Answers& answers, const DataSpec& spec, const FieldInfo& target) {
    const Value& keys = std::ranges::find(spec.train, target.name, &FieldSpec::name)->source;
    const Shape shares = answers.probabilities.shape;
    const Index count = std::ssize(answers.examples);
    if (keys.find("masks") != nullptr && shares.size() >= 4 && shares.back() <= 256) {
        answers.picture = {1, shares.end()[-3], shares.end()[-2]};
        answers.form = Answers::Form::Masks;
        answers.levels = target.levels;
    } else if (keys.find("images") != nullptr && shares.empty() &&
               answers.numbers.size() == count * elementCount(target.picture)) {
        answers.picture = target.picture;
        answers.form = Answers::Form::Images;
        answers.white = keys.find("scale") != nullptr ? 255 : 1;
    } else if (target.kind == FieldInfo::Kind::Sound && shares.empty()) {
        answers.form = Answers::Form::Sound;
        answers.sampleRate = target.sampleRate;
    }
}

} // namespace

Names inputFields(const Experiment& experiment) {
    Names fields;
    Names layers;
    for (const Value& layer : experiment.model.layers) {
        const Value* input = layer.find("input");
        for (const std::string& read : input != nullptr ? input->asNames() : Names()) {
            if (std::ranges::none_of(layers, [&](auto& each) { return selects(read, each); }) &&
                std::ranges::count(fields, read) == 0) {
                fields.push_back(read);
            }
        }
        layers.push_back(layer.at("name").asString());
    }
    return fields;
}

Answers answer(const Answerer& model, const std::vector<GivenInput>& inputs,
               const std::string& output, const CpuSettings& cpu, const Progress& progress,
               Purpose purpose) {
    const Experiment& experiment = model.experiment;
    Answers answers{output.empty() ? experiment.model.layers.back().at("name").asString() : output};
    OutputMeaning meaning = meaningOfOutput(experiment, answers.layer);
    const bool numbers = meaning.kind == OutputMeaning::Kind::Numbers;
    const bool restoring =
        output.empty() && numbers && isGivenUnits(experiment.data, meaning.target);
    const DataInfo trained =
        !model.data.empty()
            ? model.data
            : learntFromTraining(
                  experiment, inputs,
                  restoring || !numbers || purpose == Purpose::MakingFiles ? meaning.target : "",
                  restoring, progress, cpu.threads);
    const auto target = std::ranges::find(trained, meaning.target, &FieldInfo::name);
    const bool sound = target != trained.end() && target->kind == FieldInfo::Kind::Sound;
    const auto data = Data::given(experiment.data, trained, inputs,
                                  sound ? purpose : Purpose::Predicting, progress, cpu.threads);
    const Index count = inputs.empty() ? 0 : data->info()[0].validationCount;
    for (const FieldInfo& field : data->info()) {
        if (field.validationCount != count) {
            fail({.within = fmt::format("field \"{}\"", field.name)},
                 "it has {} examples, and another input has {}", field.validationCount, count);
        }
    }
    std::vector<RangeWatch> watches(data->info().begin(), data->info().end());
    const auto indexOf = [&fields = data->info()](const std::string& name) {
        return static_cast<std::size_t>(std::ranges::find(fields, name, &FieldInfo::name) -
                                        fields.begin());
    };
    ModelInputs fed{
        .gather = [&](const std::string& name, std::span<const Index> rows,
                      float* out) { data->gather(indexOf(name), Split::Validation, rows, out); },
        .watch = [&](const std::string& name, std::span<const Index> rows,
                     const float* values) { watches[indexOf(name)].see(rows, values); }};
    for (std::size_t index = 0; const FieldInfo& field : data->info()) {
        fed.shapes[field.name] = withBatch(count, field.shape);
        if (!answers.seen && !field.picture.empty() &&
            elementCount(field.picture) == elementCount(field.shape)) {
            answers.seenField = field;
            answers.seen = [data, index, spec = experiment.data](Index row) {
                const FieldInfo& info = data->info()[index];
                Tensor picture = Tensor::zeros(withBatch(1, info.shape));
                data->gather(index, Split::Validation, {&row, 1}, picture.data());
                restoreUnits(picture, spec, info);
                return picture;
            };
        }
        ++index;
    }
    answers.numbers = predictFrom(experiment, model.weights, fed, output, cpu, progress, meaning);
    answers.warnings = data->notes();
    for (const RangeWatch& watch : watches) {
        std::ranges::move(watch.warnings(experiment.data, *data),
                          std::back_inserter(answers.warnings));
    }
    const Shape& shape = answers.numbers.shape;
    for (Index i = 0; i < count && !shape.empty() && shape[0] == count; ++i) {
        answers.examples.push_back(data->exampleName(Split::Validation, i));
        answers.sizes.push_back(data->pictureSize(i));
        if (sound) {
            answers.lengths.push_back(data->clipsInFileOf(i));
        }
    }
    if (!answers.examples.empty()) {
        answers.identifiers = data->identifiers();
    }
    if (restoring) {
        restoreUnits(answers.numbers, experiment.data,
                     targetOf(experiment.data, trained, meaning.target, answers.numbers));
    }
    if (!numbers && !shape.empty()) {
        const Tensor& shares = answers.probabilities = probabilitiesOf(answers.numbers, meaning);
        if (shares.size() == shape[0] * shares.shape.back()) {
            answers.classes = namesOfClasses(trained, meaning.target, shares.shape.back());
        }
    }
    if (target != trained.end() && output.empty() && !answers.examples.empty()) {
        settleForm(answers, experiment.data, *target);
    }
    return answers;
}

} // namespace thaw
