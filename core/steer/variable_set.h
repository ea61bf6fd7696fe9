#pragma once

#include <algorithm>
#include <functional>
#include <vector>

namespace thaw {

/// One flag for each variable of a model.
using VariableSet = std::vector<bool>;

inline bool anyIn(const VariableSet& set) {
    return std::find(set.begin(), set.end(), true) != set.end();
}

/// Adds the variables of `more` to `set`.
inline void unite(VariableSet& set, const VariableSet& more) {
    std::transform(set.begin(), set.end(), more.begin(), set.begin(), std::logical_or());
}

/// Gives that value to the items, which run parallel to the variables, of those in `set`.
template <typename Item>
void assignTo(std::vector<Item>& items, const VariableSet& set, Item value) {
    for (std::size_t variable = 0; variable < set.size(); ++variable) {
        if (set[variable]) {
            items[variable] = value;
        }
    }
}

} // namespace thaw
