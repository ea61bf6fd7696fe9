#pragma once

#include "ui/models/layer_tree.h"

#include <set>

namespace thaw {

/// A row of the model tree: a node, a chain of nodes with one child each, or a run of like blocks.
/// A chain has the name of its outermost node, and a run one with braces.
struct TreeRow : LayerNode {
    std::string caption;
    std::string innermost;  ///< The last name of a chain, or else `name`.
    std::size_t blocks = 0; ///< How many like blocks it stands for, if it holds nothing else.
    bool isRun = false;
};

/// Like blocks in a row share one if the same of their variables are `frozen`, but for those that
/// are to stay `apart`. The root comes first, and a row before those below it.
std::vector<TreeRow> treeRows(const std::vector<LayerNode>& nodes, const VariableSet& frozen,
                              const std::set<std::string>& apart);

} // namespace thaw
