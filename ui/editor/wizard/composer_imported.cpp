#include "ui/editor/wizard/composer.h"
#include "ui/models/layer_tree.h"
#include "ui/models/schedule_presets.h"

#include <algorithm>

namespace thaw {

void Composer::addImportedColumns(const ImportedModel::Input& wanted) {
    Names columns;
    for (const std::size_t index : m_recipe.inputs) {
        if (!item(index).numeric && item(index).classes > 0) {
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

void Composer::addImportedInput(const ImportedModel::Input& wanted, const DataOffer::Item& given) {
    bool wantsLast = false;
    bool givenLast = false;
    const Shape picture = pictureOf({.shape = wanted.shape, .bytes = true}, &wantsLast);
    if (given.form == Form::Sound) {
        addArrayField(wanted.field, given, wanted.shape);
        return;
    }
    const bool folder = given.form == Form::Images;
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

bool Composer::fitHead(const ImportedModel::Output& output, bool fresh) {
    m_head = output.head;
    if (m_offer.kind == DataOffer::Kind::Folders && target().form != Form::Subfolders) {
        m_prediction = output.layer;
        if (!fresh && !m_recipe.freezeBody) {
            return false;
        }
        if (output.shape.size() != 3) {
            fail({}, "A new head needs a model that gives channels, height and width");
        }
        m_next = {output.layer};
        m_prediction = m_head = freeName("head");
        addLayer(
            m_head, "conv2d",
            {{"channels", m_recipe.classify ? target().classes : output.shape[0]}, {"kernel", 1}});
        return true;
    }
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

std::vector<Names> Composer::importedStages() const {
    constexpr std::size_t kMostStages = 5;
    Outline body;
    for (const Value& layer : m_layers) {
        const std::string& name = layer.at("name").asString();
        Outline::Layer& added = body.layers.emplace_back(Outline::Layer{name});
        for (const auto& [key, tensor] : m_recipe.imported->weights) {
            if ((key == name || parentName(key) == name) && !selectsAny(m_heads, name)) {
                added.bindings.push_back({key, static_cast<int>(body.variables.size())});
                body.variables.push_back({key, tensor.shape});
            }
        }
    }
    body.index();
    const Names parts = stagesOf(body);
    std::vector<Names> stages(std::min(parts.size(), kMostStages));
    for (std::size_t i = 0; i < parts.size(); ++i) {
        stages[i * stages.size() / parts.size()].push_back(parts[i]);
    }
    stages.push_back(m_heads);
    return stages;
}

void Composer::addImportedSchedule(Value& document) const {
    std::vector<ScheduleEntry> entries;
    if (m_recipe.freezeBody && m_recipe.thawOnPlateaus) {
        Value& training = *document.find("training");
        const bool validates = training.find("validate_every") != nullptr;
        const std::string& loss = document.at("loss").asArray()[0].at("name").asString();
        entries = presetEntries(Preset::ThawOnPlateaus, importedStages(), 0, 0,
                                {.test = Condition::Test::Plateau,
                                 .metric = (validates ? "validation/" : "loss/") + loss,
                                 .patience = 3,
                                 .average = validates ? 1 : 50});
        if (!entries.empty()) {
            training.erase("steps");
        }
    }
    if (m_recipe.freezeBody && entries.empty()) {
        entries.push_back({0, Command("train_only", m_heads)});
    }
    // The constants of the source stay frozen, whatever thaws around them.
    const Value* own = m_recipe.imported->document.find("schedule");
    for (const ScheduleEntry& constants : scheduleFrom(own != nullptr ? *own : Value::Array())) {
        for (std::size_t i = entries.size(); i-- > 0;) {
            if (entries[i].command.key() == "unfreeze") {
                entries.insert(entries.begin() + static_cast<std::ptrdiff_t>(i) + 1,
                               ScheduleEntry::rule({}, constants.command));
            }
        }
        entries.insert(std::ranges::find_if(entries, &ScheduleEntry::isRule), constants);
    }
    if (!entries.empty()) {
        document.set("schedule", toValue(entries));
    }
}

Value Composer::importedModel() {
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
    const Recipe whole = m_recipe;
    Names fresh;
    for (std::size_t i = 0; i < imported.outputs.size() && i <= whole.otherTargets.size(); ++i) {
        if (i > 0 && !whole.otherTargets[i - 1]) {
            continue;
        }
        if (i > 0) {
            m_recipe.target = *whole.otherTargets[i - 1];
            m_recipe.classify = target().likelyClasses;
        }
        const bool anew =
            fitHead(imported.outputs[i], m_recipe.newHead || needsNewHead(m_offer, m_recipe, i));
        Shape shape = imported.outputs[i].shape;
        if (anew && target().form == Form::Masks) {
            shape[0] = target().classes;
        }
        addTarget(anew,
                  anew && (target().form == Form::Numbers || target().form == Form::Subfolders)
                      ? Shape()
                      : shape);
        m_heads.resize(m_heads.size() + (m_head.empty() ? 0 : 1), m_head);
        fresh.resize(fresh.size() + (anew ? 1 : 0), m_head);
    }
    m_recipe = whole;
    model.erase("layers");
    model.set("weights", weightsFileFor(m_file).filename().string());
    if (!fresh.empty()) {
        model.set("fresh", fresh);
    }
    return model;
}

} // namespace thaw
