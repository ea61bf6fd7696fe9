#pragma once

#include "core/base/value.h"

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace thaw {

/// The keys that say where a field comes from.
inline const Names& sourceKeys() {
    static const Names kKeys{"file", "audio", "images", "masks", "labels_of", "values", "generate"};
    return kKeys;
}

struct FieldSpec {
    std::string name;
    /// Always a table (`"x.npy"` arrives as `{ file = "x.npy" }`), in which `file`, `audio`,
    /// `images` and `masks` are absolute. Loading checks its keys.
    Value source;
};

/// `[data]` as it was written, with the settings that decide which examples are held out.
struct DataSpec {
    std::vector<FieldSpec> train;
    std::vector<FieldSpec> validation;
    double validationSplit = 0;
    std::uint64_t seed = 0;
    std::uint64_t splitSeed = 0; ///< Chooses the examples that are held out.
    Place place;
    Names targets; ///< The fields that only losses read.
    std::optional<Value>
        stratify; ///< The name of the field by whose classes examples are held out.
};

} // namespace thaw
