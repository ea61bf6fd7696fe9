#include "ui/panels/flow/flow_rows.h"

#include <algorithm>
#include <map>
#include <set>

namespace thaw {

namespace {

int rowNamed(std::string_view name, std::vector<FlowRow>& rows,
             std::map<std::string, int, std::less<>>& known) {
    if (const auto found = known.find(name); found != known.end()) {
        return found->second;
    }
    const int parent = rowNamed(parentName(name), rows, known);
    const int row = static_cast<int>(rows.size());
    rows.push_back({std::string(name), parent, static_cast<int>(rows[parent].children.size())});
    rows[parent].children.push_back(row);
    known.emplace(name, row);
    return row;
}

/// The cut that matters most to the row, among those of the objective's losses.
void findCut(const Outline& outline, const Status& status, const FlowRow& row,
             std::size_t objective, FlowCell& cell) {
    const auto below = [&](const std::string& name) { return selects(row.name, name); };
    for (const Cut& cut : status.cuts) {
        const bool own = std::ranges::any_of(outline.objectives[objective].losses, [&](int loss) {
            return outline.losses[loss].name == cut.loss && status.steering.lossEnabled[loss];
        });
        if (own && cut.layer == row.name) {
            cell.cut = &cut;
            cell.cutsHere = true;
            return;
        }
        if (own && cell.flow == Flow::Cut && std::ranges::any_of(cut.starved, below) &&
            (cell.cut == nullptr || cell.cut->intended)) {
            cell.cut = &cut;
        }
    }
}

} // namespace

std::vector<FlowRow> flowRows(const Outline& outline) {
    std::vector<FlowRow> rows(1);
    std::map<std::string, int, std::less<>> known{{"", 0}};
    for (std::size_t index = 0; index < outline.layers.size(); ++index) {
        const auto& layer = outline.layers[index];
        if (layer.bindings.empty() && !layer.switchable && layer.calls.empty() &&
            layer.type != "stop_gradient") {
            continue;
        }
        const int own = rowNamed(layer.name, rows, known);
        rows[own].layer = static_cast<int>(index);
        for (int row = own; row > 0; row = rows[row].parent) {
            rows[row].layers.push_back(static_cast<int>(index));
        }
    }
    return rows;
}

FlowCell flowCell(const Outline& outline, const Status& status, const FlowRow& row,
                  std::size_t objective) {
    const Steering::Objective& state = status.steering.objectives[objective];
    std::set<Flow> learners;
    std::set<Flow> others;
    std::set<bool> listed;
    FlowCell cell;
    cell.frozen = true;
    for (const int layer : row.layers) {
        const auto& bindings = outline.layers[layer].bindings;
        (bindings.empty() ? others : learners).insert(status.flows[objective][layer]);
        for (const auto& slot : bindings) {
            listed.insert(state.listed[slot.variable]);
            if (status.flows[objective][layer] == Flow::Held && state.listed[slot.variable]) {
                cell.frozen = cell.frozen && status.steering.frozen[slot.variable];
            }
        }
    }
    const std::set<Flow>& flows = learners.empty() ? others : learners;
    cell.flow = *flows.begin();
    if (flows.contains(Flow::Cut) && cell.flow != Flow::Updates) {
        cell.flow = Flow::Cut;
    }
    cell.partly = flows.size() > 1 && (cell.flow == Flow::Updates || cell.flow == Flow::Cut);
    if (!listed.empty()) {
        cell.listed = listed.size() > 1 ? Qt::PartiallyChecked
                      : *listed.begin() ? Qt::Checked
                                        : Qt::Unchecked;
    }
    findCut(outline, status, row, objective, cell);
    return cell;
}

} // namespace thaw
