#pragma once

#include "core/steer/catalogue.h"

#include <optional>

namespace thaw {

/// One choice in a form's list of commands. They all follow from the catalogue.
struct CommandKind {
    const CommandType* type = nullptr;
    std::string title;
    std::string word;    ///< What it gives each name, if that is a word.
    bool ending = false; ///< A rotation without members.

    bool takesNames() const { return !ending && type->among != CommandType::Among::Nothing; }
    bool takesMembers() const { return !ending && type->takes == CommandType::Takes::Members; }
    bool takesNumber() const { return !ending && !type->number.empty(); }
    bool takesObjective() const;
};

const std::vector<CommandKind>& commandKinds();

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
