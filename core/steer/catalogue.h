#pragma once

#include "core/steer/steering.h"

namespace thaw {

/// One kind of command. The parser, the journal, undo, the window's forms and hints, and the
/// manual's table all follow from it.
struct CommandType {
    enum class Takes { NameList, Members, Number, Integer, True, NumberByName, WordByName, Moment };
    /// What the names in its argument are.
    enum class Among { Nothing, Parts, Switches, Losses, Switchables };

    struct Option {
        std::string key;
        Value fallback; ///< A whole number, which is at least `least`, or a text.
        std::string help;
        std::int64_t least = 0;
    };

    struct Word {
        std::string word;
        std::string title;
    };

    std::string key;
    Takes takes = Takes::NameList;
    Among among = Among::Parts;
    std::string title;  ///< In a form, unless each of its `words` has its own.
    std::string marker; ///< On the plots, with `{}` for its argument. Empty: its description.
    std::string help;
    std::string number; ///< In a form, the label of its number or its first option.
    std::vector<Option> options;
    std::vector<Word> words;
    bool needsEngine = false; ///< A script cannot obey it.
    bool needsScript = false; ///< The engine cannot.

    /// Throws if the command does not fit the outline.
    void (*apply)(Steering& steering, const Outline& outline, const Command& command) = nullptr;

    std::string (*describe)(const Command& command, Tense tense) = nullptr;

    /// Adds the commands of this kind that lead from one steering to the other. May be null.
    void (*lead)(const Steering& from, const Steering& to, const Outline& outline,
                 std::vector<Command>& commands) = nullptr;
};

const std::vector<CommandType>& commandCatalogue();

/// The key of each command, and those of their options.
Names commandKeys();

/// For the entries' descriptions.
inline std::string verb(Tense tense, const char* order, const char* past) {
    return std::string(tense == Tense::Order ? order : past) + ' ';
}
std::string namesInWords(const Names& names);
std::string numbersInWords(const Value& byName);

} // namespace thaw
