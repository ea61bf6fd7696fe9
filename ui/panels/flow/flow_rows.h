#pragma once

#include "core/steer/outline.h"
#include "core/steer/status.h"

#include <Qt>

namespace thaw {

/// A submodel or a layer in the table of gradient flow.
struct FlowRow {
    std::string name;
    int parent = -1;
    int place = 0;  ///< Among its parent's children.
    int layer = -1; ///< In the outline; none for a submodel.
    std::vector<int> children;
    std::vector<int> layers; ///< Itself, or the rows' layers below it.
};

/// The first row is the root. Layers are left out if they neither learn nor decide who does.
std::vector<FlowRow> flowRows(const Outline& outline);

/// How one objective meets one row.
struct FlowCell {
    Flow flow = Flow::Unreached;
    bool partly = false;      ///< Other layers of the submodel fare otherwise.
    bool frozen = false;      ///< Held by its flag, not by the rotation.
    const Cut* cut = nullptr; ///< Where the gradient stops: at this row, or above it.
    bool cutsHere = false;
    /// Whether the objective's `trains` lists the row. Absent if it has no variables.
    std::optional<Qt::CheckState> listed;
};

FlowCell flowCell(const Outline& outline, const Status& status, const FlowRow& row,
                  std::size_t objective);

} // namespace thaw
