#pragma once

#include "core/base/value.h"

#include <memory>
#include <string>
#include <vector>

namespace thaw {

class Layer;
class LayerSetup;

struct Setting {
    std::string key;
    /// The default: a TOML value, the key of a setting that it equals, words if the layer works it
    /// out, or empty if there is none.
    std::string fallback;
    std::string help;
};

/// A catalogue entry: what the parser checks, the window hints and the manual lists.
struct LayerType {
    static constexpr int kAnyNumber = 1024;

    std::string name;
    std::string help;
    std::vector<Setting> settings;
    std::unique_ptr<Layer> (*make)(LayerSetup& setup) = nullptr;
    int leastInputs = 1;
    int mostInputs = 1;
    bool activation = false; ///< A layer's `activation` may name it.

    /// As `table` has it, or else the default. Throws if there is neither.
    Value setting(const Value& table, std::string_view key) const;
};

} // namespace thaw
