#include "ui/editor/text/suggestions.h"

#include "core/engine/graph/builder.h"
#include "core/engine/layers/catalogue.h"
#include "core/engine/losses/catalogue.h"
#include "core/experiment/experiment.h"
#include "core/experiment/optimizer_settings.h"
#include "core/steer/catalogue.h"
#include "ui/kit/text.h"

#include <QRegularExpression>

#include <algorithm>

namespace thaw {

namespace {

using Suggestions = std::vector<Suggestion>;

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

QString keyHelp(std::string_view table, std::string_view key) {
    return qt(std::string(std::ranges::find(fileKeys(table), key, &FileKey::name)->help));
}

const Suggestions& headers() {
    static const Suggestions kHeaders{{"[data.train]", keyHelp("data", "train")},
                                      {"[data.validation]", keyHelp("data", "validation")},
                                      {"[model]", keyHelp("", "model")},
                                      {"[[loss]]", keyHelp("", "loss")},
                                      {"[[objective]]", keyHelp("", "objective")},
                                      {"[optimizer]", keyHelp("", "optimizer")},
                                      {"[training]", keyHelp("", "training")},
                                      {"[[schedule]]", keyHelp("", "schedule")}};
    return kHeaders;
}

bool isTableKey(const QString& key) {
    return std::ranges::any_of(
        headers(), [&](const Suggestion& header) { return header.word.contains('[' + key); });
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
    const std::string table = kind.toStdString();
    for (const std::string& key : table == "optimizer" && !spot.type.isEmpty()
                                      ? experimentKeys(table, {"", spot.type.toStdString()})
                                      : experimentKeys(table)) {
        // The top of the file offers its tables as headers.
        if (!kind.isEmpty() || !isTableKey(qt(key))) {
            addWords(keys, {qt(key)}, keyHelp(table, key));
        }
    }
    for (const CommandType& type :
         table == "schedule" ? commandCatalogue() : std::vector<CommandType>()) {
        addWords(keys, {qt(type.key)}, qt(type.help).remove('`') + '.');
        for (const CommandType::Option& option : type.options) {
            addWords(keys, {qt(option.key)}, qt(option.help).remove('`') + '.');
        }
    }
    return keys;
}

/// The words that a setting of a layer may be. The catalogue quotes them, the default first.
QStringList choicesOf(const LayerType& type, const QString& key) {
    static const QRegularExpression kQuoted("\"([^\"]+)\"");
    const auto setting = std::ranges::find(type.settings, key.toStdString(), &Setting::key);
    QStringList words;
    if (setting != type.settings.end() && setting->fallback.starts_with('"')) {
        for (const auto& match : kQuoted.globalMatch(qt(setting->fallback + setting->help))) {
            words << match.captured(1);
        }
    }
    return words;
}

Suggestions valuesAt(const TomlSpot& spot, const KnownNames& names) {
    const auto among = [&](const QStringList& keys) { return keys.contains(spot.key); };
    Suggestions values;
    if (spot.key == "type" && catalogueOf(spot.table) != nullptr) {
        for (const LayerType& type : *catalogueOf(spot.table)) {
            values.push_back({qt(type.name), qt(type.help)});
        }
    } else if (spot.key == "type" && kindOfTable(spot.table) == "optimizer") {
        addWords(values, qtList(optimizerTypes()));
    } else if (spot.key == "activation") {
        addWords(values, qtList(activationNames(layerCatalogue())));
    } else if (spot.table == "schedule.gradient") {
        addWords(values,
                 choicesOf(*typeAt({.table = "model.layers", .type = "argmax"}), "gradient"));
    } else if (const LayerType* type = typeAt(spot)) {
        addWords(values, choicesOf(*type, spot.key));
    }
    if (among({"input", "prediction", "target", "labels_of", "paired_with"})) {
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
        return headers();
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
