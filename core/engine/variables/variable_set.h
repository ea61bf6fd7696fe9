#pragma once

#include <algorithm>
#include <functional>
#include <vector>

namespace thaw {

/// One flag for each variable of a registry.
using VariableSet = std::vector<bool>;

inline bool anyIn(const VariableSet& set) {
    return std::find(set.begin(), set.end(), true) != set.end();
}

/// Adds the variables of `more` to `set`.
inline void unite(VariableSet& set, const VariableSet& more) {
    std::transform(set.begin(), set.end(), more.begin(), set.begin(), std::logical_or());
}

} // namespace thaw
