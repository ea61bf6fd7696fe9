#pragma once

#include <memory>
#include <string>
#include <vector>

namespace thaw {

class Layer;
class LayerSetup;

struct Setting {
    std::string key;
    std::string fallback; ///< The default as the manual prints it; empty if the key is required.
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
};

} // namespace thaw
