#include "core/engine/train/answering.h"

#include "core/base/text.h"
#include "core/data/data.h"
#include "core/data/folder_files.h"
#include "core/data/treatment.h"
#include "core/engine/train/predictor.h"
#include "core/experiment/paths.h"
#include "core/formats/table.h"

#include <algorithm>
#include <set>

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

/// The heading of the column that gives one of an example's numbers. Empty if that is a 0-or-1
/// column of text, or if the field is no table.
std::string headingOfNumber(const FieldInfo& field, Index number) {
    for (const ColumnInfo& column : field.columns) {
        if ((number -= column.width()) < 0) {
            return column.kind == ColumnInfo::Kind::Text ? "" : column.heading;
        }
    }
    return {};
}

/// Far is further outside the training examples' range than that range is wide, as with another
/// unit or a code for a gap.
void warnOfFarInputs(Names& warnings, const Tensor& values, const FieldInfo& field,
                     const DataSpec& spec, const Data& data) {
    constexpr std::size_t kMostNamed = 3;
    const Index ranges = std::ssize(field.least);
    const Index each = values.size() / values.shape[0];
    if (ranges == 0 || (ranges > 1 && ranges != each)) {
        return;
    }
    struct Far {
        double widths = 1;
        Index place = 0;
        std::set<Index> examples;
    };
    std::map<Index, Far> far;
    for (Index i = 0; i < values.size(); ++i) {
        const double least = field.least.begin()[i % ranges];
        const double most = field.most.begin()[i % ranges];
        const double widths =
            std::max(least - values.data()[i], values.data()[i] - most) / (most - least);
        if (most > least && widths > 1) {
            Far& worst = far[i % ranges];
            worst.examples.insert(i / each);
            worst.place = widths > worst.widths ? i : worst.place;
            worst.widths = std::max(worst.widths, widths);
        }
    }
    std::vector<std::pair<Index, Far>> ranked(far.begin(), far.end());
    std::ranges::stable_sort(ranked, std::greater(), [](auto& one) { return one.second.widths; });
    for (const auto& [range, worst] : std::span(ranked).first(std::min(far.size(), kMostNamed))) {
        const auto inOwnUnits = [&, number = worst.place % each](double value) {
            Tensor example = Tensor::zeros(withBatch(1, exampleShape(values.shape)));
            example.data()[number] = static_cast<float>(value);
            restoreUnits(example, spec, field);
            return example.data()[number];
        };
        const std::string heading = ranges == each ? headingOfNumber(field, range) : "";
        warnings.push_back(fmt::format(
            "field \"{}\"{}: {} of {} examples {} far outside the training range of {:.4g} to "
            "{:.4g}, as far as {:.4g} (example {}), so the answers there are guesses",
            field.name, heading.empty() ? "" : ", column \"" + heading + '"',
            grouped(std::ssize(worst.examples)), grouped(values.shape[0]),
            worst.examples.size() == 1 ? "lies" : "lie", inOwnUnits(field.least.begin()[range]),
            inOwnUnits(field.most.begin()[range]), inOwnUnits(values.data()[worst.place]),
            data.exampleName(Split::Validation, worst.place / each)));
    }
    if (far.size() > kMostNamed) {
        warnings.push_back(fmt::format("field \"{}\": {} more of its columns lie far outside too",
                                       field.name, grouped(std::ssize(far) - Index{kMostNamed})));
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
    TensorMap examples = data->examples(Split::Validation, 0, count);
    answers.numbers = predict(experiment, model.weights, examples, output, cpu, progress, &meaning);
    answers.warnings = data->notes();
    for (const FieldInfo& field : data->info()) {
        Tensor& values = examples.at(field.name);
        warnOfFarInputs(answers.warnings, values, field, experiment.data, *data);
        if (answers.seen.shape.empty() && !field.picture.empty()) {
            answers.seenField = field;
            answers.seen = std::move(values);
            restoreUnits(answers.seen, experiment.data, field);
        }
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
