#include "ui/editor/text/suggestions.h"

#include "core/data/source.h"
#include "core/experiment/experiment.h"
#include "core/graph/builder.h"
#include "core/layers/catalogue.h"
#include "core/losses/catalogue.h"
#include "ui/style/text.h"

#include <algorithm>

namespace thaw {

namespace {

using Suggestions = std::vector<Suggestion>;

/// Help on the keys that no catalogue has, by kind of table.
const std::map<QString, Suggestions>& keyHelp() {
    static const std::map<QString, Suggestions> kHelp{
        {"",
         {{"format", "The version of this file's format: 1."},
          {"name", "What runs of this experiment are called."},
          {"description", "A line on what to try."},
          {"seed", "Decides the start weights, the shuffling and all other chance."}}},
        {"field",
         {{"file", "A table, .npy, .npz or IDX file."},
          {"key", "The array to take from a .npz archive."},
          {"columns", "The numeric columns to take from a table."},
          {"labels", "The table's column that names each row's class."},
          {"audio", "A folder of sound files."},
          {"samples", "The length of a clip."},
          {"images", "A folder of images, with a subfolder for each class."},
          {"size", "The height and width that images are given."},
          {"labels_of", "The field of images whose classes this one holds."},
          {"values", "The numbers themselves."},
          {"generate", "The name of a built-in generator."},
          {"scale", "A factor for every number."},
          {"shape", "Of one example."},
          {"standardize", "true: mean 0 and deviation 1, by column or channel."},
          {"independent", "true: drawn apart from the other fields."}}},
        {"model",
         {{"layers", "A table for each layer, in the order in which they run."},
          {"weights", "A safetensors file to start from."},
          {"fresh", "What starts anew, and not from the weights file."},
          {"tie", "Second names for variables: { \"head.weight\" = \"embed.weight\" }."}}},
        {"model.layers",
         {{"name", "Dots make submodels: A.rnn and A.out form A."},
          {"type", "The kind of layer."},
          {"input", "A field, a layer, a submodel or a list of them. Default: the layer before."},
          {"activation", "Applied to the layer's output."},
          {"call", "In place of a type: runs a layer or submodel again, on the same variables."}}},
        {"loss",
         {{"name", "As shown in plots and used in commands."},
          {"type", "The kind of loss."},
          {"weight", "Its factor in an objective. Default: 1."},
          {"enabled", "false: plotted, but it gives no gradient."}}},
        {"objective",
         {{"name", "As shown in plots and used in commands."},
          {"losses", "The losses whose weighted sum it minimises."},
          {"trains", "What it may update. Default: everything."},
          {"enabled", "false: it updates nothing until it is switched on."},
          {"optimizer", "Keys that override [optimizer] for this objective."}}},
        {"optimizer",
         {{"type", "adam, adamw, sgd or rmsprop."},
          {"learning_rate", "Default: 0.001."},
          {"momentum", "Of sgd and rmsprop."},
          {"nesterov", "true: Nesterov momentum, for sgd."},
          {"betas", "Of adam and adamw. Default: [0.9, 0.999]."},
          {"alpha", "Of rmsprop. Default: 0.99."},
          {"eps", "Default: 1e-8."},
          {"weight_decay", "Only what an update trains decays."},
          {"clip_norm", "The greatest length of an update's gradient."},
          {"warmup_steps", "The rate rises from zero over this many steps."},
          {"cosine_steps", "The rate falls to zero over this many steps."}}},
        {"training",
         {{"steps", "Left out: until stopped."},
          {"batch_size", "Default: 32."},
          {"shuffle", "Default: true."},
          {"validation_split", "The share of the examples to hold out."},
          {"validate_every", "Steps between validations."},
          {"checkpoint_every", "Steps between checkpoints."},
          {"cache_mib", "Memory for the outputs of frozen layers."},
          {"probes", "false: the gradients of held layers are not measured."}}},
        {"schedule",
         {{"at", "The command applies once this many steps are done."},
          {"freeze", "Names to freeze."},
          {"unfreeze", "Names to unfreeze."},
          {"train_only", "Freezes everything but these."},
          {"rotate", "Members that take turns; [] ends the rotation."},
          {"every", "The length of a turn. Default: 5."},
          {"start", "The member that goes first. Default: 0."},
          {"enable", "Losses or objectives to switch on."},
          {"disable", "Losses or objectives to switch off."},
          {"loss_weight", "New weights: { name = 0.5 }."},
          {"learning_rate", "A new learning rate."},
          {"trains", "What an objective may update from now on."},
          {"objective", "The one that learning_rate or trains is for. Default: all."},
          {"gradient", "{ layer = \"straight_through\" }, for argmax and round."},
          {"rate_scale", "Factors of the learning rate: { name = 0.1 }."},
          {"reset_optimizer", "Names whose moments are forgotten."}}}};
    return kHelp;
}

QString kindOfTable(const QString& table) {
    return table.startsWith("data.") && table.count('.') == 2 ? "field"
           : table == "objective.optimizer"                   ? "optimizer"
                                                              : table;
}

const std::vector<LayerType>* catalogueOf(const QString& table) {
    return table == "model.layers" ? &layerCatalogue()
           : table == "loss"       ? &lossCatalogue()
                                   : nullptr;
}

const LayerType* typeAt(const TomlSpot& spot) {
    const std::vector<LayerType>* catalogue = catalogueOf(spot.table);
    if (catalogue == nullptr) {
        return nullptr;
    }
    const auto found = std::ranges::find(*catalogue, spot.type.toStdString(), &LayerType::name);
    return found == catalogue->end() ? nullptr : &*found;
}

void addWords(Suggestions& suggestions, const QStringList& words, const QString& help = {}) {
    for (const QString& word : words) {
        if (std::ranges::count(suggestions, word, &Suggestion::word) == 0) {
            suggestions.push_back({word, help});
        }
    }
}

Suggestions keysAt(const TomlSpot& spot) {
    const QString kind = kindOfTable(spot.table);
    Suggestions keys;
    if (const LayerType* type = typeAt(spot)) {
        for (const Setting& setting : type->settings) {
            const QString help = qt(setting.help);
            keys.push_back(
                {qt(setting.key),
                 help + (help.isEmpty() || help.endsWith('.') ? " " : ". ") +
                     (setting.fallback.empty() ? "Required."
                                               : "Default: " + qt(setting.fallback) + ".")});
        }
    }
    if (const auto known = keyHelp().find(kind); known != keyHelp().end()) {
        for (const Suggestion& key : known->second) {
            addWords(keys, {key.word}, key.help);
        }
    }
    if (kind == "field") {
        addWords(keys, qtList(allFieldKeys()));
    } else if (kind == "model" || kind == "objective" || kind == "training") {
        addWords(keys, qtList(experimentKeys(kind.toStdString())));
    }
    return keys;
}

Suggestions valuesAt(const TomlSpot& spot, const KnownNames& names) {
    const auto among = [&](const QStringList& keys) { return keys.contains(spot.key); };
    Suggestions values;
    if (spot.key == "type" && catalogueOf(spot.table) != nullptr) {
        for (const LayerType& type : *catalogueOf(spot.table)) {
            values.push_back({qt(type.name), qt(type.help)});
        }
    } else if (spot.key == "type" && kindOfTable(spot.table) == "optimizer") {
        addWords(values, {"adam", "adamw", "sgd", "rmsprop"});
    } else if (spot.key == "activation") {
        addWords(values, qtList(activationNames(layerCatalogue())));
    } else if (spot.key == "gradient" || spot.table == "schedule.gradient") {
        addWords(values, {"none", "straight_through"});
    } else if (spot.key == "output") {
        addWords(values, {"sequence", "last"});
    }
    if (among({"input", "prediction", "target", "labels_of"})) {
        addWords(values, names.fields, "A field");
    }
    if (among({"input", "prediction", "target", "call", "over", "trains", "fresh", "freeze",
               "unfreeze", "train_only", "rotate", "reset_optimizer"})) {
        for (const QString& node : names.nodes) {
            values.push_back({node, {}});
        }
    }
    if (among({"losses", "enable", "disable"})) {
        addWords(values, names.losses, "A loss");
    }
    if (among({"objective", "enable", "disable"})) {
        addWords(values, names.objectives, "An objective");
    }
    return values;
}

} // namespace

std::vector<Suggestion> suggestionsAt(const TomlSpot& spot, const KnownNames& names) {
    if (spot.kind == TomlSpot::Kind::Header) {
        return {{"[data.train]", "The fields to train on."},
                {"[data.validation]", "The same fields, to validate on."},
                {"[model]", "The layers."},
                {"[[loss]]", "One more loss."},
                {"[[objective]]", "Losses, and the variables that they train."},
                {"[optimizer]", "How variables are updated."},
                {"[training]", "Steps, batches and validation."},
                {"[[schedule]]", "A command at a step."}};
    }
    if (spot.kind == TomlSpot::Kind::Key) {
        Suggestions keys = keysAt(spot);
        std::erase_if(keys, [&](const Suggestion& key) { return spot.present.contains(key.word); });
        return keys;
    }
    return spot.kind == TomlSpot::Kind::Value ? valuesAt(spot, names) : Suggestions();
}

QString hintAt(const QString& text, qsizetype position) {
    const TomlSpot spot = spotAt(text, position);
    if (spot.kind != TomlSpot::Kind::Key && spot.kind != TomlSpot::Kind::Value) {
        return {};
    }
    const QString word =
        spot.key.isEmpty() ? text.mid(spot.start, spot.end - spot.start) : spot.key;
    const LayerType* type = typeAt(spot);
    for (const Suggestion& key : keysAt(spot)) {
        if (key.word == word && !key.help.isEmpty() && (word != "type" || type == nullptr)) {
            return word + ": " + key.help;
        }
    }
    if (type == nullptr) {
        return {};
    }
    Names settings;
    for (const Setting& setting : type->settings) {
        settings.push_back(setting.key);
    }
    return qt(type->name + ": " + type->help + "." +
              (settings.empty() ? "" : " Takes " + listNames(settings, settings.size()) + "."));
}

} // namespace thaw
