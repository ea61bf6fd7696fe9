#include "core/experiment/optimizer_settings.h"

#include "core/experiment/keys.h"
#include "core/steer/command.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace thaw {

namespace {

constexpr double kLargestSetting = 1e30; // Still finite as a float.

struct OptimizerType {
    std::string type;
    double weightDecay = 0; ///< The default.

    bool takes(std::string_view key) const {
        return std::ranges::count(experimentKeys("optimizer", {"", type}), key) > 0;
    }
};

/// The first is the default.
const std::vector<OptimizerType>& allTypes() {
    static const std::vector<OptimizerType> kTypes{{"adam"}, {"adamw", 0.01}, {"sgd"}, {"rmsprop"}};
    return kTypes;
}

double readDecayRate(const Value& value) {
    if (!value.isNumber() || !(value.asAnyNumber() >= 0 && value.asAnyNumber() < 1)) {
        value.reject("a number of at least 0 and below 1");
    }
    return value.asNumber();
}

void readKey(OptimizerSettings& settings, const std::string& key, const Value& value) {
    if (key == "learning_rate") {
        settings.learningRate = readRate(value);
    } else if (key == "momentum") {
        settings.momentum = value.asNumber(0, 1);
    } else if (key == "nesterov") {
        settings.nesterov = value.asBool();
    } else if (key == "betas") {
        if (!value.isArray() || value.asArray().size() != 2) {
            value.reject("a list of two numbers");
        }
        settings.betas = {readDecayRate(value.asArray()[0]), readDecayRate(value.asArray()[1])};
    } else if (key == "alpha") {
        settings.alpha = readDecayRate(value);
    } else if (key == "eps") {
        settings.eps = value.asNumber(1e-37, kLargestSetting);
    } else if (key == "weight_decay") {
        settings.weightDecay = value.asNumber(0, kLargestSetting);
    } else if (key == "clip_norm") {
        settings.clipNorm = value.asNumber();
        if (settings.clipNorm <= 0) {
            value.reject("a number above 0");
        }
    } else if (key == "warmup_steps") {
        settings.warmupSteps = value.asInteger(0);
    } else if (key == "cosine_steps") {
        settings.cosineSteps = value.asInteger(1);
    }
}

void refuseKeysOfOthers(const Value& table, const OptimizerType& rule) {
    for (const OptimizerType& other : allTypes()) {
        for (const std::string& key : experimentKeys("optimizer", {other.type})) {
            if (table.find(key) != nullptr && !rule.takes(key)) {
                fail(table.at(key).place(), "{} has no \"{}\", which is a setting of {}", rule.type,
                     key, other.type);
            }
        }
    }
}

const OptimizerType& ruleIn(const Value& table, const OptimizerType& fallback) {
    const Value* type = table.find("type");
    return type == nullptr ? fallback
                           : *std::ranges::find(allTypes(), type->asChoice(optimizerTypes()),
                                                &OptimizerType::type);
}

} // namespace

Names optimizerTypes() {
    Names types;
    for (const OptimizerType& rule : allTypes()) {
        types.push_back(rule.type);
    }
    return types;
}

double OptimizerSettings::shareAt(std::int64_t stepsDone) const {
    const auto done = static_cast<double>(stepsDone);
    double rate = 1;
    if (warmupSteps > 0) {
        rate *= std::min(1.0, (done + 1) / static_cast<double>(warmupSteps));
    }
    if (cosineSteps > 0) {
        const double share = std::min(1.0, done / static_cast<double>(cosineSteps));
        rate *= (1 + std::cos(std::numbers::pi * share)) / 2;
    }
    return rate;
}

OptimizerSettings readOptimizerSettings(const Value& shared, const Value& own) {
    const OptimizerType& sharedRule = ruleIn(shared, allTypes().front());
    const OptimizerType& rule = ruleIn(own, sharedRule);
    // [optimizer] may hold a key for any type: its own may be overridden, in the file or by --set.
    shared.allowKeys(experimentKeys("optimizer"), "an optimizer");
    own.allowKeys(experimentKeys("optimizer"), "an optimizer");
    refuseKeysOfOthers(own, rule);

    OptimizerSettings settings{.type = rule.type, .weightDecay = rule.weightDecay};
    for (const Value* table : {&shared, &own}) {
        for (const auto& [key, value] : table->asTable()) {
            OptimizerSettings ignored;
            readKey(rule.takes(key) ? settings : ignored, key, value);
        }
    }
    if (settings.nesterov && settings.momentum == 0) {
        const Value& table = own.find("nesterov") != nullptr ? own : shared;
        fail(table.at("nesterov").place(), "\"nesterov\" needs a \"momentum\" above 0");
    }
    return settings;
}

} // namespace thaw
