#include "core/record/format_1.h"

#include "core/experiment/probabilities.h"

#include <algorithm>
#include <span>

namespace thaw {

namespace {

std::string storedText(const Value& table, std::string_view key) {
    const Value* value = table.find(key);
    return value != nullptr && value->isString() ? value->asString() : "";
}

std::span<const Value> storedList(const Value& table, std::string_view key) {
    const Value* list = table.find(key);
    return list != nullptr ? std::span(list->asArray()) : std::span<const Value>();
}

void findDoubledFunctions(const Value& document, Names& misread) {
    for (const Value& loss : storedList(document, "loss")) {
        const std::string type = storedText(loss, "type");
        const std::string prediction = storedText(loss, "prediction");
        const char* function = type == "cross_entropy" ? "softmax" : "sigmoid";
        if (type.ends_with("cross_entropy") &&
            comesFrom(storedList(document.at("model"), "layers"), prediction, function)) {
            misread.push_back(fmt::format(R"(loss "{}" applied the {} of "{}" twice)",
                                          storedText(loss, "name"), function, prediction));
        }
    }
}

/// Whether the last of `layers` reads examples of one axis.
bool readsRows(std::span<const Value> layers, const DataInfo& data) {
    static const Names kAddAnAxis{"embedding", "stack", "spectrogram", "parameter"};
    while (!layers.empty()) {
        const Value* input = layers.back().find("input");
        const std::string name = input != nullptr ? input->asNames().at(0) : "*";
        if (const auto field = std::ranges::find(data, name, &FieldInfo::name);
            field != data.end()) {
            return field->shape.size() == 1;
        }
        do {
            layers = layers.first(layers.size() - 1);
        } while (!layers.empty() && !selects(name, storedText(layers.back(), "name")));
        const Value layer = layers.empty() ? Value() : layers.back();
        const std::string type = storedText(layer, "type");
        if (type == "flatten" || type == "global_avg_pool" ||
            storedText(layer, "output") == "last") {
            return true;
        }
        if (type.empty() || std::ranges::count(kAddAnAxis, type) > 0) {
            return false;
        }
        if (const Value* shape = layer.find("shape")) {
            return shape->asIntegers().size() == 1;
        }
    }
    return false;
}

void findLoneBatchNorms(const Value& document, const DataInfo& data, const Value& steering,
                        Names& misread) {
    const Value* training = document.find("training");
    const Value* batch = training != nullptr ? training->find("batch_size") : nullptr;
    if ((batch == nullptr || batch->asInteger() > 1) &&
        std::ranges::count(data, 1, &FieldInfo::trainCount) == 0) {
        return;
    }
    const std::span<const Value> layers = storedList(document.at("model"), "layers");
    for (std::size_t count = 1; count <= layers.size(); ++count) {
        const std::string name = storedText(layers[count - 1], "name");
        const auto trains = [&](const auto& objective) {
            return objective.second.find(name + ".weight") != nullptr ||
                   objective.second.find(name + ".bias") != nullptr;
        };
        if (storedText(layers[count - 1], "type") == "batch_norm" &&
            std::ranges::any_of(steering.at("updates").asTable(), trains) &&
            readsRows(layers.first(count), data)) {
            misread.push_back(fmt::format(
                "the batch norm \"{}\" trained on one number a channel, and so gave only its bias",
                name));
        }
    }
}

/// A whole name switched all below it too, and an objective of the same name.
void findWideSwitches(const Value& document, const Value& steering,
                      const std::vector<JournalRecord>& journal, Names& misread) {
    Names known;
    for (const char* kind : {"losses", "objectives"}) {
        for (const auto& entry : steering.at(kind).asTable()) {
            known.push_back(entry.first);
        }
    }
    const std::span<const Value> entries = storedList(document, "schedule");
    std::vector<Value> commands(entries.begin(), entries.end());
    for (const JournalRecord& record : journal) {
        commands.push_back(record.command.table());
        std::ranges::copy(toValue(record.edit.added).asArray(), std::back_inserter(commands));
    }
    for (const Value& command : commands) {
        const Value* names = command.find(command.find("enable") != nullptr ? "enable" : "disable");
        for (const std::string& name : names != nullptr ? names->asNames() : Names()) {
            const std::string clause =
                fmt::format(R"(switching "{}" switched other losses or objectives too)", name);
            if (std::ranges::count(known, name) > 0 && std::ranges::count(misread, clause) == 0 &&
                std::ranges::count_if(
                    known, [&](const std::string& one) { return selects(name, one); }) > 1) {
                misread.push_back(clause);
            }
        }
    }
}

} // namespace

Names migrateFormat1(Value& document, const DataInfo& data, const Value& steering,
                     const std::vector<JournalRecord>& journal) {
    Names misread;
    findDoubledFunctions(document, misread);
    findLoneBatchNorms(document, data, steering, misread);
    findWideSwitches(document, steering, journal, misread);
    return misread;
}

std::string whyMisreadCannotGoOn(const Names& misread, std::string_view run) {
    return fmt::format(
        "cannot be trained on as it was, since the version of Thaw that made it misread the "
        "experiment: {}. To go on from its weights, write them with \"thaw export {} --to "
        "weights.safetensors\", name that file as \"weights\" under the experiment's [model], "
        "and train a new run",
        fmt::join(misread, "; "), run);
}

} // namespace thaw
