#include "ui/editor/wizard/composer.h"

#include "ui/editor/text/moved_paths.h"

#include <algorithm>
#include <cctype>

namespace thaw {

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
        document.set("schedule", Value::Array{Entries{{"at", 0}, {"train_only", Names{m_head}}}});
    }
    return document;
}

void Composer::checkChoices() const {
    if (std::ranges::count(m_offer.items, false, &DataOffer::Item::validates) < 2) {
        fail({}, "An experiment needs both an input and a target. Pick a file with the other one");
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
    if (m_recipe.model == Starter::Imported &&
        (!m_recipe.imported || m_recipe.imported->outputs.empty())) {
        fail({}, "Pick an ONNX file");
    }
}

std::string Composer::freeName(std::string wish) {
    std::ranges::replace_if(
        wish, [](unsigned char c) { return c < 128 && std::isalnum(c) == 0; }, '_');
    std::string name = wish;
    for (int number = 2; !m_taken.insert(name).second; ++number) {
        name = fmt::format("{}_{}", wish, number);
    }
    return name;
}

Value Composer::sourceOf(const DataOffer::Item& from) const {
    const std::string path = pathFrom(m_file.parent_path(), from.file);
    Value source = Entries{{m_offer.kind == DataOffer::Kind::Images ? "images" : "file", path}};
    if (!from.key.empty()) {
        source.set("key", from.key);
    }
    return source;
}

void Composer::addField(const std::string& name, const DataOffer::Item& from, Value source) {
    m_train.emplace_back(name, source);
    if (from.twin) {
        for (const Value twin = sourceOf(item(*from.twin));
             const auto& [key, value] : twin.asTable()) {
            source.set(key, value);
        }
        m_validation.emplace_back(name, source);
    }
}

void Composer::scale(Value& source, const DataOffer::Item& from) const {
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

void Composer::addArrayField(const std::string& name, const DataOffer::Item& from,
                             const Shape& shape) {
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

void Composer::addColumnsField(const std::string& name, const Names& columns) {
    Value source = sourceOf(target());
    source.set("columns", columns);
    scale(source, target());
    addField(name, target(), source);
}

void Composer::addTarget(bool standardize) {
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

} // namespace thaw
