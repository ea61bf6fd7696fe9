#include "core/data/answers.h"

#include "core/base/files.h"
#include "core/formats/cell_text.h"
#include "core/formats/file_names.h"
#include "core/formats/npy.h"
#include "core/formats/safetensors.h"

#include <algorithm>
#include <cmath>

namespace thaw {

namespace {

std::string textOfKey(const Value& table, std::string_view key) {
    const Value* value = table.find(key);
    if (value != nullptr && value->isArray() && value->asArray().size() == 1) {
        value = value->asArray().data();
    }
    return value != nullptr && value->isString() ? value->asString() : "";
}

/// The place of a layer, or of a submodel's last one. -1 if the name is neither.
Index layerPlace(const ModelSpec& model, const std::string& name) {
    Index place = std::ssize(model.layers) - 1;
    while (place >= 0 && !selects(name, textOfKey(model.layers.begin()[place], "name"))) {
        --place;
    }
    return place;
}

Index inputPlace(const ModelSpec& model, Index place) {
    const Value& layer = model.layers.begin()[place];
    const Index input =
        layer.find("input") == nullptr ? place - 1 : layerPlace(model, textOfKey(layer, "input"));
    return input < place ? input : -1;
}

const char* functionFor(const OutputMeaning& meaning) {
    return meaning.kind == OutputMeaning::Kind::Classes ? "softmax" : "sigmoid";
}

const Value* keysOfField(const DataSpec& spec, const std::string& name) {
    const auto field = std::ranges::find(spec.train, name, &FieldSpec::name);
    return field != spec.train.end() ? &field->source : nullptr;
}

std::string answersAsCsv(const Answers& answers) {
    const Index count = answers.numbers.shape.empty() ? 1 : answers.numbers.shape[0];
    const Index width = answers.numbers.size() / count;
    const Index classes = std::ssize(answers.classes);
    Names cells;
    // A layer may have the name of a column that follows its own.
    const bool numbered = width > 1 || answers.layer == "example" || answers.layer == "class";
    for (Index i = 0; i < width; ++i) {
        cells.push_back(csvCell(numbered ? fmt::format("{}_{}", answers.layer, i) : answers.layer));
    }
    cells.resize(cells.size() + (answers.examples.empty() ? 0 : 1), "example");
    cells.resize(cells.size() + (classes == 0 ? 0 : 1), "class");
    for (const std::string& name : answers.classes) {
        cells.push_back(csvCell("probability/" + name));
    }
    for (const auto& [heading, names] : answers.identifiers) {
        const bool taken = std::ranges::count(cells, csvCell(heading)) > 0 || heading.empty();
        cells.push_back(csvCell(taken ? "input/" + heading : heading));
    }
    std::string text = fmt::format("{}\n", fmt::join(cells, ","));
    const auto out = std::back_inserter(text);
    for (Index row = 0; row < count; ++row) {
        const float* numbers = answers.numbers.data() + row * width;
        fmt::format_to(out, "{}", fmt::join(numbers, numbers + width, ","));
        if (!answers.examples.empty()) {
            text += ',' + nameAsCell(answers.examples.begin()[row]);
        }
        if (classes > 0) {
            const std::span shares(answers.probabilities.data() + row * classes,
                                   answers.classes.size());
            const Index best = std::ranges::max_element(shares) - shares.begin();
            fmt::format_to(out, ",{},{}", nameAsCell(answers.classes.begin()[best]),
                           fmt::join(shares, ","));
        }
        for (const auto& [heading, names] : answers.identifiers) {
            text += ',' + nameAsCell(names.begin()[row]);
        }
        text += '\n';
    }
    return text;
}

} // namespace

OutputMeaning meaningForLoss(const Experiment& experiment, const LossSpec& loss) {
    const std::string type = textOfKey(loss.table, "type");
    OutputMeaning meaning{type == "cross_entropy"          ? OutputMeaning::Kind::Classes
                          : type == "binary_cross_entropy" ? OutputMeaning::Kind::TwoClasses
                                                           : OutputMeaning::Kind::Numbers};
    if (const std::string target = textOfKey(loss.table, "target");
        keysOfField(experiment.data, target) != nullptr) {
        meaning.target = target;
    }
    if (const Value* axis = loss.table.find("axis")) {
        meaning.axis = axis->asInteger();
    }
    return meaning;
}

OutputMeaning meaningOfOutput(const Experiment& experiment, const std::string& output) {
    const ModelSpec& model = experiment.model;
    const Index place = layerPlace(model, output);
    OutputMeaning best;
    for (const LossSpec& loss : place >= 0 ? experiment.losses : std::vector<LossSpec>()) {
        const OutputMeaning meaning = meaningForLoss(experiment, loss);
        const Index judged = layerPlace(model, textOfKey(loss.table, "prediction"));
        const std::string type = textOfKey(model.layers.begin()[place], "type");
        // A model may end in a softmax of the logits that its loss takes.
        const bool after = meaning.kind != OutputMeaning::Kind::Numbers &&
                           type == functionFor(meaning) && inputPlace(model, place) == judged;
        if ((judged == place || after) && best.target.empty() && !meaning.target.empty()) {
            best = meaning;
        }
    }
    return best;
}

bool isGivenUnits(const DataSpec& spec, const std::string& field) {
    const Value* keys = keysOfField(spec, field);
    return keys != nullptr &&
           (keys->find("scale") != nullptr || keys->find("mean") != nullptr ||
            keys->find("std") != nullptr ||
            (keys->find("standardize") != nullptr && keys->at("standardize").asBool()));
}

void restoreUnits(Tensor& output, const DataSpec& spec, const FieldInfo& target) {
    if (!isGivenUnits(spec, target.name)) {
        return;
    }
    const bool scaled =
        keysOfField(spec, target.name)->find("scale") != nullptr && target.scale != 0;
    const Index size = elementCount(exampleShape(output.shape));
    const Index statistics = std::ssize(target.mean);
    // A channel of an image has as many numbers as the image that was given.
    const Index run =
        target.statisticRun == 1 || statistics == 0 ? 1 : std::max<Index>(size / statistics, 1);
    for (Index i = 0; i < output.size(); ++i) {
        double number = output.data()[i];
        if (statistics > 0) {
            const auto statistic = static_cast<std::size_t>(i / run % statistics);
            number = number * target.deviation[statistic] + target.mean[statistic];
        }
        output.data()[i] = static_cast<float>(scaled ? number / target.scale : number);
    }
}

Tensor probabilitiesOf(const Tensor& output, const OutputMeaning& meaning) {
    Tensor shares{output.shape, {}};
    if (meaning.kind == OutputMeaning::Kind::TwoClasses) {
        shares.shape.push_back(2);
        for (const double x : output.values) {
            const double second = meaning.probabilities ? x : 1 / (1 + std::exp(-x));
            shares.values.push_back(static_cast<float>(1 - second));
            shares.values.push_back(static_cast<float>(second));
        }
        return shares;
    }
    const Index rank = std::ssize(output.shape);
    const auto axis = static_cast<std::size_t>((meaning.axis % rank + rank) % rank);
    const Index classes = output.shape[axis];
    const Index inner = elementCount(output.shape, axis + 1, output.shape.size());
    shares.shape.erase(shares.shape.begin() + static_cast<Index>(axis));
    shares.shape.push_back(classes);
    std::vector<double> row(static_cast<std::size_t>(classes));
    for (Index at = 0; at < output.size() / classes; ++at) {
        for (Index i = 0; i < classes; ++i) {
            row.begin()[i] = output.data()[(at / inner * classes + i) * inner + at % inner];
        }
        const double most = std::ranges::max(row);
        double sum = 0;
        for (double& x : row) {
            sum += x = meaning.probabilities ? x : std::exp(x - most);
        }
        for (const double x : row) {
            shares.values.push_back(static_cast<float>(x / sum));
        }
    }
    return shares;
}

std::vector<Verdict> verdictsOf(const Tensor& probabilities, const OutputMeaning& meaning,
                                const Tensor* target) {
    const Index classes = probabilities.shape.back();
    std::vector<Verdict> verdicts(static_cast<std::size_t>(probabilities.size() / classes));
    const bool two = meaning.kind == OutputMeaning::Kind::TwoClasses;
    const bool soft = target != nullptr && !two && target->size() != std::ssize(verdicts);
    const Tensor given =
        soft ? probabilitiesOf(*target, {meaning.kind, true, {}, meaning.axis}) : Tensor();
    const auto likeliest = [&](const Tensor& all, Index at) {
        const float* row = all.data() + at * classes;
        return std::max_element(row, row + classes) - row;
    };
    for (Index at = 0; Verdict & verdict : verdicts) {
        const float* row = probabilities.data() + at * classes;
        verdict.answered = likeliest(probabilities, at);
        verdict.confidence = row[verdict.answered];
        if (target != nullptr && (soft || target->data()[at] != kVoidClass)) {
            verdict.expected =
                soft ? likeliest(given, at)
                     : std::clamp<Index>(std::lrint(target->data()[at]), 0, classes - 1);
            verdict.shareOfExpected = row[verdict.expected];
        }
        ++at;
    }
    return verdicts;
}

Names namesOfClasses(const DataInfo& data, const std::string& target, Index count) {
    const auto field = std::ranges::find(data, target, &FieldInfo::name);
    Names names = field != data.end() ? field->classNames : Names();
    // A text column as a target has a 0-or-1 column for each class.
    if (field != data.end() && field->columns.size() == 1 && field->columns[0].width() == count &&
        names.empty()) {
        names = field->columns[0].values;
    }
    names.resize(std::min(names.size(), static_cast<std::size_t>(count)));
    while (std::ssize(names) < count) {
        names.push_back(std::to_string(names.size()));
    }
    return names;
}

void checkPredictionFile(const std::filesystem::path& file) {
    const std::string ending = endingOf(file);
    if (ending != ".npy" && ending != ".csv" && ending != ".safetensors") {
        fail({file.string()}, "expected a name that ends in .npy, .csv or .safetensors");
    }
}

void writeAnswers(const std::filesystem::path& file, const Answers& answers, Readers readers) {
    checkPredictionFile(file);
    if (endingOf(file) == ".npy") {
        writeNpy(file, answers.numbers);
        permissions(file, ~readers & Readers::all, std::filesystem::perm_options::remove);
    } else if (endingOf(file) == ".csv") {
        writeFile(file, answersAsCsv(answers), readers);
    } else {
        streamSafetensors(
            file, {{{answers.layer, streamOf(answers.numbers.shape, answers.numbers.data())}}}, {},
            readers);
    }
}

std::string nameAsCell(const std::string& name) {
    return plainNumber(name) ? name : csvCell(name);
}

} // namespace thaw
