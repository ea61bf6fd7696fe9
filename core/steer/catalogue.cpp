#include "core/steer/catalogue.h"

#include "core/base/braces.h"

// A line for each command, in the order of the manual. Its entry is in commands/.
#define THAW_COMMANDS(LINE)                                                                        \
    LINE(freezeCommand)                                                                            \
    LINE(unfreezeCommand)                                                                          \
    LINE(trainOnlyCommand)                                                                         \
    LINE(rotateCommand)                                                                            \
    LINE(enableCommand)                                                                            \
    LINE(disableCommand)                                                                           \
    LINE(lossWeightCommand)                                                                        \
    LINE(learningRateCommand)                                                                      \
    LINE(trainsCommand)                                                                            \
    LINE(gradientCommand)                                                                          \
    LINE(rateScaleCommand)                                                                         \
    LINE(resetOptimizerCommand)                                                                    \
    LINE(reseedCommand)                                                                            \
    LINE(stopCommand)                                                                              \
    LINE(restoreCommand)

#define THAW_DECLARE(entry) CommandType entry();
#define THAW_CALL(entry) entry(),

namespace thaw {

THAW_COMMANDS(THAW_DECLARE)

const std::vector<CommandType>& commandCatalogue() {
    static const std::vector<CommandType> kCatalogue{THAW_COMMANDS(THAW_CALL)};
    return kCatalogue;
}

Names commandKeys() {
    Names keys;
    for (const CommandType& type : commandCatalogue()) {
        keys.push_back(type.key);
        for (const CommandType::Option& option : type.options) {
            if (std::ranges::count(keys, option.key) == 0) {
                keys.push_back(option.key);
            }
        }
    }
    return keys;
}

std::string namesInWords(const Names& names) {
    if (names.empty()) {
        return "nothing";
    }
    return std::ranges::count(names, "*") > 0 ? "everything" : listNames(compactNames(names), 4);
}

std::string numbersInWords(const Value& byName) {
    Names parts;
    for (const auto& [name, number] : byName.asTable()) {
        parts.push_back(fmt::format("{} by {:g}", namesInWords({name}), number.asNumber()));
    }
    return namesInWords(parts);
}

} // namespace thaw
