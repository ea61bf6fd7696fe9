#pragma once

#include "core/engine/train/outline.h"
#include "core/experiment/command.h"

#include <optional>
#include <span>

namespace thaw {

/// One kind of command as a form offers it.
struct CommandKind {
    enum class Takes { Nothing, Parts, Members, Switches, Losses, Switchables };

    const char* title;
    const char* key; ///< In the experiment file.
    Takes takes = Takes::Parts;
    const char* number = nullptr;  ///< The label of its number, if it has one.
    bool objective = false;        ///< It may name an objective.
    const char* setting = nullptr; ///< What it gives each name, if that is a word.
};

std::span<const CommandKind> commandKinds();

/// A command taken apart into what a form shows.
struct CommandForm {
    std::size_t kind = 0; ///< Into commandKinds().
    std::vector<Names> rows;
    /// Absent if the names have different numbers, which `original` then keeps.
    std::optional<double> number;
    std::string objective;
    Value original;

    static CommandForm of(const Command& command);

    /// Throws an Error that says what is missing or wrong.
    Command command() const;

    /// The names that this kind can take.
    Names offered(const Outline& outline) const;
};

} // namespace thaw
