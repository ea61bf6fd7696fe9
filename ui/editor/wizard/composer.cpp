#include "ui/editor/wizard/composer.h"

#include "ui/editor/text/moved_paths.h"

#include <algorithm>
#include <cctype>

namespace thaw {

namespace {

std::string plainName(std::string name) {
    std::ranges::replace_if(
        name, [](unsigned char c) { return c < 128 && std::isalnum(c) == 0; }, '_');
    return name;
}

} // namespace

Value Composer::compose() {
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
        {"loss", m_losses},
        {"optimizer", Entries{{"type", "adam"},
                              {"learning_rate", tuning                              ? 0.0001
                                                : m_recipe.model == Starter::Linear ? 0.01
                                                                                    : 0.001}}},
        {"training", training(validated)}};
    if (m_recipe.model == Starter::Imported) {
        addImportedSchedule(document);
    }
    return document;
}

void Composer::checkChoices() const {
    if (std::ranges::count(m_offer.items, false, &DataOffer::Item::validates) < 2) {
        fail({}, "An experiment needs both an input and a target. Pick {} with the other one",
             m_offer.kind == DataOffer::Kind::Folders ? "the folder" : "a file");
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
        fail({}, "{} does not hold {}", target().name, m_recipe.classify ? "classes" : "numbers");
    }
    if (m_offer.kind == DataOffer::Kind::Folders) {
        const Form input = item(m_recipe.inputs[0]).form;
        if (m_recipe.inputs.size() > 1 && m_recipe.model != Starter::Imported) {
            fail({}, "A starter model takes one folder as its input");
        }
        if (input == Form::Masks || (target().form != Form::Subfolders &&
                                     (input == Form::Sound) != (target().form == Form::Sound))) {
            fail({}, "{} cannot be predicted from {}", target().name,
                 item(m_recipe.inputs[0]).name);
        }
    }
    if (m_recipe.model == Starter::Imported &&
        (!m_recipe.imported || m_recipe.imported->outputs.empty())) {
        fail({}, "Pick an ONNX file");
    }
}

std::string Composer::freeName(std::string wish) {
    wish = plainName(wish);
    std::string name = wish;
    for (int number = 2; !m_taken.insert(name).second; ++number) {
        name = fmt::format("{}_{}", wish, number);
    }
    return name;
}

Value Composer::sourceOf(const DataOffer::Item& from) const {
    const std::string path = pathFrom(m_file.parent_path(), from.file);
    Value source = Entries{{from.form == Form::Numbers ? "file"
                            : from.form == Form::Sound ? "audio"
                            : from.form == Form::Masks ? "masks"
                                                       : "images",
                            path}};
    if (!from.key.empty()) {
        source.set("key", from.key);
    }
    return source;
}

void Composer::addField(const std::string& name, const DataOffer::Item& from, Value source) {
    m_train.emplace_back(name, source);
    source.erase("augment");
    source.erase("range");
    if (from.twin || !from.heldFile.empty()) {
        DataOffer::Item held = from.twin ? item(*from.twin) : from;
        held.file = from.twin ? held.file : from.heldFile;
        for (const Value twin = sourceOf(held); const auto& [key, value] : twin.asTable()) {
            source.set(key, value);
        }
        m_validation.emplace_back(name, source);
    }
}

void Composer::addAnswers(Value& source, bool labels) const {
    for (const auto& [key, value] : m_offer.keys.asTable()) {
        if (labels ? key != "date" && key != "decimal" : key != "missing" && key != "match_case") {
            source.set(key, value);
        }
    }
}

void Composer::scale(Value& source, const DataOffer::Item& from) const {
    const bool files = from.form == Form::Images; // They come from 0 to 1.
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

void Composer::addArrayField(const std::string& name, const DataOffer::Item& from,
                             const Shape& shape) {
    Value source = sourceOf(from);
    if (from.form == Form::Sound) {
        source.set("samples", elementCount(shape));
        source.set("sample_rate", from.sampleRate);
    }
    if (from.form == Form::Images) {
        source.set("size", Shape{shape[1], shape[2]});
        source.set("channels", shape[0]);
    } else if (from.form == Form::Sound ? shape.size() > 1 : shape != from.shape) {
        source.set("shape", shape);
    }
    if (from.form != Form::Sound) {
        scale(source, from);
    }
    if (m_recipe.augment && takesPictures(m_offer, m_recipe)) {
        const Shape picture =
            pictureOf(from.form == Form::Images ? DataOffer::Item{.shape = shape} : from);
        source.set("augment",
                   Entries{{"flip", picture[0] == 3},
                           {"shift", std::max<Index>(std::min(picture[1], picture[2]) / 16, 1)},
                           {"rotate", 10},
                           {"zoom", 0.1},
                           // A target that is a picture would not brighten with it.
                           {"brightness", target().form == Form::Images ? 0.0 : 0.2}});
    }
    addField(name, from, source);
}

void Composer::addColumnsField(const std::string& name, const Names& columns) {
    Value source = sourceOf(target());
    source.set("columns", columns);
    Names stated;
    for (const std::size_t index : m_recipe.inputs) {
        if (item(index).statedText) {
            stated.push_back(item(index).name);
        }
    }
    if (!stated.empty()) {
        source.set("text", stated);
    }
    addAnswers(source, false);
    scale(source, target());
    addField(name, target(), source);
}

void Composer::addFolderTarget(const std::string& field, const Shape& shape) {
    if (target().form == Form::Subfolders) {
        Value source = Entries{{"labels_of", m_train.front().first}};
        addAnswers(source, true);
        m_train.emplace_back(field, source);
        if (!m_validation.empty()) {
            m_validation.emplace_back(field, source);
        }
        return;
    }
    Value source = sourceOf(target());
    if (target().form == Form::Sound) {
        source.set("samples", elementCount(shape));
        source.set("sample_rate", item(m_recipe.inputs[0]).sampleRate);
        if (shape.size() > 1) {
            source.set("shape", shape);
        }
    } else if (shape.size() != 3 ||
               (target().form == Form::Images && shape[0] != 1 && shape[0] != 3)) {
        fail({}, "The model gives examples of shape {}, and {} needs channels, height and width",
             shapeText(shape), target().name);
    } else {
        source.set("size", exampleShape(shape));
    }
    if (target().form == Form::Images) {
        source.set("channels", shape[0]);
    } else if (target().form == Form::Masks && shape[0] == 1) {
        source.set("shape", shape);
    }
    addField(field, target(), source);
}

void Composer::addTarget(bool standardize, const Shape& shape) {
    const bool first = m_losses.empty();
    const std::string field = freeName(!first              ? target().name
                                       : m_recipe.classify ? "label"
                                                           : "target");
    const bool masks = target().form == Form::Masks;
    const bool binary =
        m_recipe.classify && !shape.empty() && (masks ? shape[0] : elementCount(shape)) == 1;
    // By what it judges, as "accuracy/species" and "loss/price" then read well.
    std::string name = target().form == Form::Subfolders         ? "class"
                       : m_offer.kind == DataOffer::Kind::Arrays ? field
                                                                 : plainName(target().name);
    if (std::ranges::any_of(m_losses,
                            [&](const Value& other) { return other.at("name") == name; })) {
        name += fmt::format("_{}", m_losses.size() + 1);
    }
    Value loss = Entries{{"name", name},
                         {"type", binary              ? "binary_cross_entropy"
                                  : m_recipe.classify ? "cross_entropy"
                                                      : "mse"},
                         {"prediction", m_prediction},
                         {"target", field}};
    if (masks && !binary) {
        loss.set("axis", 1);
    }
    if (m_recipe.classify && !binary && m_recipe.balance && target().uneven) {
        loss.set("class_weights", "balanced");
    }
    if (m_recipe.model == Starter::Masking) {
        loss.set("type", "si_sdr");
    }
    m_losses.push_back(loss);
    m_stratum = first && m_recipe.classify && !masks ? field : m_stratum;
    if (m_offer.kind == DataOffer::Kind::Folders) {
        addFolderTarget(field, shape);
        return;
    }
    Value source = sourceOf(target());
    if (isTable()) {
        source.set(m_recipe.classify ? "labels" : "columns",
                   m_recipe.classify ? Value(target().name) : Value(Names{target().name}));
        addAnswers(source, m_recipe.classify);
    } else if (m_recipe.classify ? !target().shape.empty() : target().shape.size() > 1) {
        source.set("shape", m_recipe.classify  ? Shape()
                            : shape.size() > 1 ? shape
                                               : Shape{elementCount(target().shape)});
    }
    if (standardize && !m_recipe.classify) {
        source.set("standardize", true);
    }
    addField(field, target(), source);
}

void Composer::addLayer(const std::string& name, const std::string& type, const Entries& settings) {
    Entries layer{{"name", name}, {"type", type}};
    layer.insert(layer.end(), settings.begin(), settings.end());
    if (!m_next.empty()) {
        layer.emplace_back("input", m_next.size() == 1 ? Value(m_next[0]) : Value(m_next));
    }
    m_next.clear();
    m_layers.emplace_back(layer);
}

Value Composer::training(bool validated) const {
    const Index count = target().count;
    const bool heavy = m_offer.kind == DataOffer::Kind::Folders &&
                       (m_recipe.model == Starter::Imported || target().form != Form::Subfolders);
    const Index batch = heavy ? 16 : count > 20'000 ? 64 : 32;
    const Index steps =
        std::clamp<Index>(10 * count / batch / 500 * 500, heavy ? 500 : 2000, 10'000);
    Value table = Entries{{"steps", steps}, {"batch_size", batch}};
    if (!validated && count >= 10) {
        table.set("validation_split", count > 10'000 ? 0.1 : 0.2);
        if (!m_stratum.empty() && target().classes < count / 2) {
            table.set("stratify", m_stratum);
        }
    }
    if (validated || count >= 10) {
        table.set("validate_every", steps / (heavy ? 10 : 20));
    }
    return table;
}

} // namespace thaw
