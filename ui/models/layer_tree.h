#pragma once

#include "core/steer/outline.h"

#include <optional>
#include <vector>

namespace thaw {

/// A submodel, a layer or a variable in the tree of dotted names.
struct LayerNode {
    enum class Kind { Group, Layer, Variable };

    Kind kind = Kind::Group;
    std::string name;
    std::size_t parent = 0;
    int row = 0;
    std::vector<std::size_t> children;
    std::vector<std::size_t> variables; ///< All that its name selects, once each.
    std::vector<std::size_t> layers;    ///< Itself, or those below it.
    Index parameters = 0;               ///< A tied variable counts under its owner.
    std::size_t firstUse = 0;           ///< The first layer that runs on its variables.
    std::optional<std::size_t> submodel;
    bool isBlock = false;
    std::optional<std::size_t> color; ///< The number of a block's, unless there are too many.
    /// It has variables, or may cut the gradient of some. The tree hides the others at first.
    bool matters = false;

    std::string_view label() const;
};

/// The root comes first, and a node before those below it.
std::vector<LayerNode> layerTree(const Outline& outline);

/// The submodels and layers that have variables, in the order in which they run, and each before
/// those below it.
Names trainableNodes(const Outline& outline);

/// The blocks, from the model's input to its head.
Names mainParts(const Outline& outline);

/// What to choose a turn or a stage among: in a deep model its blocks, and else `trainableNodes`.
Names partsToOffer(const Outline& outline);

/// Finer parts, to freeze or thaw one by one: none is more than half of the model, unless it is a
/// layer.
Names stagesOf(const Outline& outline);

} // namespace thaw
