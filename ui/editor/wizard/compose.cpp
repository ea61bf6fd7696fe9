#include "core/base/files.h"
#include "core/data/data.h"
#include "core/formats/safetensors.h"
#include "core/train/inspection.h"
#include "ui/editor/text/toml_scanner.h"
#include "ui/editor/wizard/recipe.h"

#include <algorithm>
#include <cctype>
#include <set>

namespace thaw {

namespace {

using Entries = Value::Table;
using Starter = Recipe::Model;
using Scaling = Recipe::Scaling;

constexpr Index kLargestStarterSide = 64;
constexpr double kPerByte = 0.003921569;

class Composer {
public:
    Composer(const DataOffer& offer, const Recipe& recipe, std::filesystem::path file)
        : m_offer(offer), m_recipe(recipe), m_file(std::move(file)) {}

    Value compose() {
        checkChoices();
        Value model = m_recipe.model == Starter::Imported ? importedModel() : starterModel();
        model.set("layers", m_layers);
        const bool validated = m_validation.size() == m_train.size();
        Value data = Entries{{"train", m_train}};
        if (validated) {
            data.set("validation", m_validation);
        }
        const bool tuning = m_recipe.model == Starter::Imported && !m_recipe.freezeBody;
        Value document = Entries{
            {"format", 1},
            {"name", m_file.stem().string()},
            {"data", data},
            {"model", model},
            {"loss", Value::Array{Entries{{"name", "error"},
                                          {"type", m_lossType},
                                          {"prediction", m_prediction},
                                          {"target", m_targetField}}}},
            {"optimizer", Entries{{"type", "adam"},
                                  {"learning_rate", tuning                              ? 0.0001
                                                    : m_recipe.model == Starter::Linear ? 0.01
                                                                                        : 0.001}}},
            {"training", training(validated)}};
        if (m_recipe.model == Starter::Imported && m_recipe.freezeBody) {
            document.set("schedule",
                         Value::Array{Entries{{"at", 0}, {"train_only", Names{m_head}}}});
        }
        return document;
    }

private:
    const DataOffer::Item& item(std::size_t index) const { return m_offer.items[index]; }
    const DataOffer::Item& target() const { return item(m_recipe.target); }
    bool isTable() const { return m_offer.kind == DataOffer::Kind::Table; }

    void checkChoices() const {
        if (m_offer.items.size() < 2) {
            fail({}, "An experiment needs an input and a target: pick the files of both at once");
        }
        if (m_recipe.inputs.empty()) {
            fail({}, "Tick at least one input");
        }
        std::vector<std::size_t> used = m_recipe.inputs;
        used.push_back(m_recipe.target);
        for (const std::size_t index : used) {
            if (!item(index).problem.empty()) {
                fail({}, "{} cannot be used. {}", item(index).name, item(index).problem);
            }
            if (item(index).count != target().count) {
                fail({}, "{} has {} examples, but {} has {}", item(index).name, item(index).count,
                     target().name, target().count);
            }
        }
        if (m_recipe.classify ? target().classes == 0 : !target().numeric) {
            fail({}, "{} does not hold {}", target().name,
                 m_recipe.classify ? "classes" : "numbers");
        }
        if (m_recipe.model == Starter::Imported &&
            (!m_recipe.imported || m_recipe.imported->outputs.empty())) {
            fail({}, "Pick an ONNX file");
        }
    }

    /// A name like `wish` that no field, layer or submodel has.
    std::string freeName(std::string wish) {
        std::ranges::replace_if(
            wish, [](unsigned char c) { return c < 128 && std::isalnum(c) == 0; }, '_');
        std::string name = wish;
        for (int number = 2; !m_taken.insert(name).second; ++number) {
            name = fmt::format("{}_{}", wish, number);
        }
        return name;
    }

    Value sourceOf(const DataOffer::Item& from) const {
        const std::string path = pathFrom(m_file.parent_path(), from.file);
        Value source = Entries{{m_offer.kind == DataOffer::Kind::Images ? "images" : "file", path}};
        if (!from.key.empty()) {
            source.set("key", from.key);
        }
        return source;
    }

    /// An array named x_train has its validation examples in x_val or x_test, if there is one.
    void addField(const std::string& name, const DataOffer::Item& from, Value source) {
        m_train.emplace_back(name, source);
        const std::size_t at = from.name.find("train");
        if (m_offer.kind != DataOffer::Kind::Arrays || at == std::string::npos) {
            return;
        }
        for (const char* word : {"val", "valid", "validation", "test", "t10k"}) {
            const auto twin = std::ranges::find(
                m_offer.items, std::string(from.name).replace(at, 5, word), &DataOffer::Item::name);
            if (twin != m_offer.items.end() && twin->shape == from.shape) {
                for (const Value other = sourceOf(*twin);
                     const auto& [key, value] : other.asTable()) {
                    source.set(key, value);
                }
                m_validation.emplace_back(name, source);
                return;
            }
        }
    }

    void scale(Value& source, const DataOffer::Item& from) const {
        const bool files = m_offer.kind == DataOffer::Kind::Images; // They come from 0 to 1.
        Scaling scaling = m_recipe.scaling;
        if (scaling == Scaling::Fitting) {
            const bool pixels = from.bytes && elementCount(from.shape) >= 64;
            scaling = pixels ? Scaling::Unit : Scaling::Standardize;
        }
        if (scaling == Scaling::Standardize) {
            source.set("standardize", true);
        } else if (scaling == Scaling::None && files) {
            source.set("scale", 1);
        } else if (scaling != Scaling::None && !files) {
            source.set("scale", kPerByte);
        }
        if (scaling == Scaling::ImageNet) {
            source.set("mean", Value::Array{0.485, 0.456, 0.406});
            source.set("std", Value::Array{0.229, 0.224, 0.225});
        }
    }

    /// A field of images or of an array, which arrives with `shape`.
    void addArrayField(const std::string& name, const DataOffer::Item& from, const Shape& shape) {
        Value source = sourceOf(from);
        if (m_offer.kind == DataOffer::Kind::Images) {
            source.set("size", Shape{shape[1], shape[2]});
            source.set("channels", shape[0]);
        } else if (shape != from.shape) {
            source.set("shape", shape);
        }
        scale(source, from);
        addField(name, from, source);
    }

    void addColumnsField(const std::string& name, const Names& columns) {
        Value source = sourceOf(target());
        source.set("columns", columns);
        scale(source, target());
        addField(name, target(), source);
    }

    void addTarget(bool standardize) {
        m_targetField = freeName(m_recipe.classify ? "label" : "target");
        m_lossType = m_recipe.classify ? "cross_entropy" : "mse";
        if (m_offer.kind == DataOffer::Kind::Images) {
            m_train.emplace_back(m_targetField, Entries{{"labels_of", m_train.front().first}});
            return;
        }
        Value source = sourceOf(target());
        if (isTable()) {
            source.set(m_recipe.classify ? "labels" : "columns",
                       m_recipe.classify ? Value(target().name) : Value(Names{target().name}));
        } else if (m_recipe.classify ? !target().shape.empty() : target().shape.size() > 1) {
            source.set("shape", m_recipe.classify ? Shape() : Shape{elementCount(target().shape)});
        }
        if (standardize && !m_recipe.classify) {
            source.set("standardize", true);
        }
        addField(m_targetField, target(), source);
    }

    /// Its input is `m_next` if that is set, and else the layer before.
    void addLayer(const std::string& name, const std::string& type, const Entries& settings = {}) {
        Entries layer{{"name", name}, {"type", type}};
        layer.insert(layer.end(), settings.begin(), settings.end());
        if (!m_next.empty()) {
            layer.emplace_back("input", m_next.size() == 1 ? Value(m_next[0]) : Value(m_next));
        }
        m_next.clear();
        m_layers.emplace_back(layer);
    }

    /// Makes one row of numbers of all the inputs.
    void addFlatInputs() {
        Names columns;
        Names parts;
        for (const std::size_t index : m_recipe.inputs) {
            const DataOffer::Item& input = item(index);
            if (isTable() && input.numeric) {
                columns.push_back(input.name);
                continue;
            }
            const std::string field =
                freeName(isTable() || !input.key.empty()           ? input.name
                         : m_offer.kind == DataOffer::Kind::Images ? "image"
                                                                   : input.file.stem().string());
            parts.push_back(isTable() || input.shape.size() > 1 ? "prepare." + field : field);
            m_next = {field};
            if (isTable()) {
                addField(field, input, sourceOf(input).asTable());
                m_train.back().second.set("labels", input.name);
                addLayer(parts.back(), "embedding",
                         {{"count", input.classes},
                          {"units", std::clamp<Index>(input.classes / 2, 2, 16)}});
                continue;
            }
            addArrayField(field, input, input.shape.empty() ? Shape{1} : starterShape(input));
            if (input.shape.size() > 1) {
                addLayer(parts.back(), "flatten");
            }
        }
        if (!columns.empty()) {
            parts.push_back(freeName("features"));
            addColumnsField(parts.back(), columns);
        }
        m_next = parts;
        if (parts.size() > 1) {
            addLayer(freeName("joined"), "concat");
        }
    }

    /// Images in files are shrunk to a size that trains quickly.
    Shape starterShape(const DataOffer::Item& input) const {
        Shape shape = input.shape;
        if (m_offer.kind == DataOffer::Kind::Images) {
            const Index longest = std::max({shape[1], shape[2], kLargestStarterSide});
            shape[1] = std::max<Index>(1, shape[1] * kLargestStarterSide / longest);
            shape[2] = std::max<Index>(1, shape[2] * kLargestStarterSide / longest);
        }
        return shape;
    }

    void addConvolutions() {
        const DataOffer::Item& input = item(m_recipe.inputs[0]);
        bool channelsLast = false;
        Shape picture = pictureOf(input, &channelsLast);
        picture = m_offer.kind == DataOffer::Kind::Images ? starterShape(input) : picture;
        m_next = {freeName("image")};
        addArrayField(m_next[0], input, channelsLast ? input.shape : picture);
        if (channelsLast) {
            addLayer("prepare", "transpose", {{"axes", Shape{0, 3, 1, 2}}});
        }
        Index side = std::min(picture[1], picture[2]);
        for (int block = 1; block == 1 || (side > 8 && block <= 4); ++block, side /= 2) {
            const std::string name = fmt::format("block{}.", block);
            addLayer(name + "conv", "conv2d",
                     {{"channels", 8 << block}, {"kernel", 3}, {"padding", 1}, {"bias", false}});
            addLayer(name + "norm", "batch_norm", {{"activation", "relu"}});
            if (side >= 2) {
                addLayer(name + "pool", "max_pool2d", {{"kernel", 2}});
            }
        }
        addLayer("head.flat", "flatten");
        addLayer("head.hidden", "dense", {{"units", 64}, {"activation", "relu"}});
    }

    Value starterModel() {
        m_taken = {"prepare", "body", "head"};
        if (m_recipe.model == Starter::Convolutional) {
            addConvolutions();
        } else if (m_recipe.model == Starter::Recurrent) {
            m_next = {freeName("sequence")};
            addArrayField(m_next[0], item(m_recipe.inputs[0]), item(m_recipe.inputs[0]).shape);
            addLayer("body.rnn", "gru", {{"units", 64}, {"output", "last"}});
            addLayer("body.hidden", "dense", {{"units", 64}, {"activation", "relu"}});
        } else {
            addFlatInputs();
            const Shape widths = m_recipe.model == Starter::Small   ? Shape{64, 32}
                                 : m_recipe.model == Starter::Large ? Shape{256, 256, 128}
                                                                    : Shape();
            for (std::size_t i = 0; i < widths.size(); ++i) {
                addLayer(fmt::format("body.layer{}", i + 1), "dense",
                         {{"units", widths[i]}, {"activation", "relu"}});
            }
        }
        addLayer(m_recipe.model == Starter::Convolutional ? "head.out" : "head", "dense",
                 {{"units", outputWidth(m_offer, m_recipe)}});
        m_prediction = "head";
        addTarget(true);
        return {};
    }

    void addImportedColumns(const ImportedModel::Input& wanted) {
        Names columns;
        for (const std::size_t index : m_recipe.inputs) {
            if (!item(index).numeric) {
                fail({}, "The model takes numbers, and {} is text", item(index).name);
            }
            columns.push_back(item(index).name);
        }
        if (std::ssize(columns) != elementCount(wanted.shape)) {
            fail({}, "The model takes {} numbers, and {} columns are ticked",
                 elementCount(wanted.shape), columns.size());
        }
        addColumnsField(wanted.field, columns);
        if (wanted.shape.size() != 1) {
            m_train.back().second.set("shape", wanted.shape);
        }
    }

    void addImportedInput(const ImportedModel::Input& wanted, const DataOffer::Item& given) {
        bool wantsLast = false;
        bool givenLast = false;
        const Shape picture = pictureOf({.shape = wanted.shape, .bytes = true}, &wantsLast);
        const bool folder = m_offer.kind == DataOffer::Kind::Images;
        const bool turned = pictureOf(given, &givenLast) == picture && !picture.empty() &&
                            picture[0] > 1 && wantsLast != givenLast;
        if (folder ? picture.empty() : elementCount(given.shape) != elementCount(wanted.shape)) {
            fail({}, "The model takes examples of shape {}, and {} has {}", shapeText(wanted.shape),
                 given.name, shapeText(given.shape));
        }
        if (folder ? picture == wanted.shape : !turned) {
            addArrayField(wanted.field, given, wanted.shape);
            return;
        }
        // A layer stands in for the model's own field, and puts the numbers in its order.
        m_next = {freeName("image")};
        addArrayField(m_next[0], given, folder ? picture : given.shape);
        if (wanted.shape.size() == 3) {
            addLayer(wanted.field, "transpose",
                     {{"axes", wantsLast ? Shape{0, 2, 3, 1} : Shape{0, 3, 1, 2}}});
        } else {
            addLayer(wanted.field, "reshape", {{"shape", wanted.shape}});
        }
    }

    /// Returns whether the head starts afresh.
    bool fitHead() {
        const ImportedModel::Output& output = m_recipe.imported->outputs[0];
        const bool fresh = m_recipe.newHead || needsNewHead(m_offer, m_recipe);
        m_head = output.head;
        m_prediction = fresh || m_recipe.classify ? m_head : output.layer;
        if (m_head.empty()) {
            m_prediction = output.layer;
            if (!fresh && !m_recipe.freezeBody) {
                return false;
            }
            m_next = {output.layer};
            if (output.shape.size() > 1) {
                addLayer(freeName("features"),
                         output.shape.size() == 3 ? "global_avg_pool" : "flatten");
            }
            m_prediction = m_head = freeName("head");
            addLayer(m_head, "dense", {{"units", outputWidth(m_offer, m_recipe)}});
            return true;
        }
        Value& head = *std::ranges::find_if(
            m_layers, [&](const Value& layer) { return layer.at("name").asString() == m_head; });
        if (fresh) {
            head.set("units", outputWidth(m_offer, m_recipe));
        }
        if (fresh || m_recipe.classify) {
            head.erase("activation"); // The loss takes logits.
        }
        return fresh;
    }

    Value importedModel() {
        const ImportedModel& imported = *m_recipe.imported;
        Value model = imported.document.at("model");
        const Value::Array layers = model.at("layers").asArray();
        for (const Value& layer : layers) {
            m_taken.emplace(topLevel(layer.at("name").asString()));
        }
        for (const auto& input : imported.inputs) {
            m_taken.insert(input.field);
        }
        if (imported.inputs.size() != (isTable() ? 1 : m_recipe.inputs.size())) {
            fail({}, "The model takes {} inputs, and the data gives {}", imported.inputs.size(),
                 isTable() ? 1 : m_recipe.inputs.size());
        }
        for (std::size_t i = 0; i < imported.inputs.size(); ++i) {
            if (isTable()) {
                addImportedColumns(imported.inputs[i]);
            } else {
                addImportedInput(imported.inputs[i], item(m_recipe.inputs[i]));
            }
        }
        m_layers.insert(m_layers.end(), layers.begin(), layers.end());
        const bool fresh = fitHead();
        addTarget(fresh);
        if (m_recipe.classify && !fresh && elementCount(imported.outputs[0].shape) == 1) {
            m_lossType = "binary_cross_entropy";
        }
        model.erase("layers");
        model.set("weights", weightsFileFor(m_file).filename().string());
        if (fresh) {
            model.set("fresh", Names{m_head});
        }
        return model;
    }

    /// About ten passes over the data, in round numbers.
    Value training(bool validated) const {
        const Index count = target().count;
        const bool heavy =
            m_recipe.model == Starter::Imported && m_offer.kind == DataOffer::Kind::Images;
        const Index batch = heavy ? 16 : count > 20'000 ? 64 : 32;
        const Index steps =
            std::clamp<Index>(10 * count / batch / 500 * 500, heavy ? 500 : 2000, 10'000);
        Value table = Entries{{"steps", steps}, {"batch_size", batch}};
        if (!validated && count >= 10) {
            table.set("validation_split", count > 10'000 ? 0.1 : 0.2);
        }
        if (validated || count >= 10) {
            table.set("validate_every", steps / (heavy ? 10 : 20));
        }
        return table;
    }

    const DataOffer& m_offer;
    const Recipe& m_recipe;
    std::filesystem::path m_file;
    std::set<std::string> m_taken;
    Entries m_train;
    Entries m_validation;
    Value::Array m_layers;
    Names m_next;
    std::string m_head;
    std::string m_prediction;
    std::string m_targetField;
    std::string m_lossType;
};

} // namespace

Value composeExperiment(const DataOffer& offer, const Recipe& recipe,
                        const std::filesystem::path& file) {
    return Composer(offer, recipe, file).compose();
}

std::int64_t writeExperiment(const DataOffer& offer, const Recipe& recipe,
                             const std::filesystem::path& file, const Progress& progress) {
    const std::string text = experimentText(composeExperiment(offer, recipe, file));
    const Experiment experiment = parseExperiment(text, file);
    inspect(experiment, Data::load(experiment.data, progress)->info());
    progress.report("Writing the experiment", 1);
    std::error_code ignored; // Writing names the fault better.
    std::filesystem::create_directories(file.parent_path(), ignored);
    if (recipe.model == Starter::Imported) {
        writeSafetensors(weightsFileFor(file), {recipe.imported->weights});
    }
    writeFile(file, text);
    return experiment.training.steps.value_or(0);
}

} // namespace thaw
