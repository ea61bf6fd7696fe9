#pragma once

#include "core/steer/steering.h"
#include "ui/models/layer_tree.h"

#include <Qt>

namespace thaw {

/// Names for those of `parts` that have adapters select only these, and the others stay whole.
Names adaptersIn(const Outline& outline, const Names& parts);

/// Where a model has adapters, only the parts that have some or that train. Else all that can
/// train.
Names partsInUse(Names parts, const Outline& outline, const Steering& steering);

/// What the boxes of the model tree show, and the command that a click on one gives.
class FreezeBoxes {
public:
    /// The outline must outlive it.
    explicit FreezeBoxes(const Outline& outline);

    bool hasAdapters() const { return m_hasAdapters; }

    /// Whether the box of a part that has adapters stands for these alone. It does at first.
    void setAdaptersOnly(bool only) { m_adaptersOnly = only; }
    bool adaptersOnly() const { return m_hasAdapters && m_adaptersOnly; }

    /// The variables that its box stands for. Those that cannot train are never among them.
    std::vector<std::size_t> switched(const LayerNode& node) const;
    Qt::CheckState stateOf(const LayerNode& node, const VariableSet& frozen) const;

    using Nodes = std::vector<const LayerNode*>;

    Command tick(const Nodes& nodes, const VariableSet& frozen);

    /// Goes back to the mixture that a box had before it was ticked, unless told to thaw `wholly`.
    Command untick(const Nodes& nodes, const VariableSet& frozen, bool wholly = false);

    /// Names for what the boxes stand for.
    Names namesOf(const Nodes& nodes) const;

    /// Call when the flags may have changed.
    void notice(const VariableSet& frozen);

private:
    VariableSet switchedBy(const Nodes& nodes) const;
    Names namesFor(const Nodes& nodes, const VariableSet& wanted, const VariableSet& spare) const;

    const Outline* m_outline;
    bool m_hasAdapters;
    bool m_adaptersOnly = true;
    VariableSet m_kept; ///< Those that were frozen already when a box over them was ticked.
};

} // namespace thaw
