#pragma once

#include "core/base/value.h"

#include <filesystem>
#include <optional>
#include <vector>

namespace thaw {

/// `[model]` as it was written. Building the graph checks every key, name and shape in it.
struct ModelSpec {
    std::vector<Value> layers;                    ///< A table each.
    Value ties;                                   ///< `tie`; an empty table if there is none.
    std::optional<std::filesystem::path> weights; ///< Absolute.
    std::optional<Value> fresh;
    Value shapes; ///< By input: the shape that its examples must have, with -1 for any size.
    Place place;
};

} // namespace thaw
