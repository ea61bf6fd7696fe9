#pragma once

#include "core/base/value.h"

namespace thaw {

/// Input that can be read in several ways. The field's `key` says which, with one of `choices`.
class Undecided : public Error {
public:
    struct Choice {
        std::string meaning; ///< For a menu: "The first row holds headings".
        Value value;
    };

    Undecided(Place place, std::string cause, std::string key, std::vector<Choice> choices)
        : Error(std::move(place), std::move(cause)), m_key(std::move(key)),
          m_choices(std::move(choices)) {}

    const std::string& key() const { return m_key; }
    const std::vector<Choice>& choices() const { return m_choices; }

private:
    std::string m_key;
    std::vector<Choice> m_choices;
};

} // namespace thaw
