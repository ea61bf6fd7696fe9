#include "ui/panels/flow/flow_model.h"

#include "core/steer/blocks.h"
#include "ui/kit/text.h"
#include "ui/kit/theme.h"
#include "ui/panels/flow/graph_painter.h"

#include <algorithm>

namespace thaw {

namespace {

struct CellWords {
    QString text;
    QColor color;
    QString tip; ///< With %1 for the objective and %2 for the row.
};

CellWords wordsOf(const FlowCell& cell) {
    const bool intended = cell.cut != nullptr && cell.cut->intended;
    const QColor cutColor = intended ? theme().muted : theme().danger;
    if (cell.cutsHere) {
        return {intended ? "Stops here" : "Cuts here", cutColor,
                intended ? "The gradient of %1 stops at %2, as intended."
                         : "The gradient of %1 cannot pass %2, which has no derivative."};
    }
    switch (cell.flow) {
    case Flow::Updates:
        return {cell.partly ? "Updates part" : "Updates", theme().good,
                cell.partly ? "%1 updates some layers of %2." : "%1 updates %2."};
    case Flow::Held:
        return {cell.frozen ? "Held: frozen" : "Held: waiting",
                cell.frozen ? theme().link : theme().muted,
                cell.frozen ? "%1 would update %2, but it is frozen."
                            : "%1 updates %2 when its turn comes."};
    case Flow::PassesThrough:
        return {"Passes through", theme().text,
                "The gradient of %1 goes through %2 to layers before it, and leaves it as it is."};
    case Flow::NotListed:
        return {cell.listed ? "Not listed" : "Not needed", theme().muted,
                cell.listed ? "The gradient of %1 could reach %2, which it does not train."
                            : "%1 updates nothing before %2."};
    case Flow::Cut:
        return {cell.partly ? "Partly cut" : "Cut", cell.cut ? cutColor : theme().muted,
                "The losses of %1 depend on %2, but their gradient is cut on the way."};
    case Flow::Unreached:
        break;
    }
    return {"Unreached", theme().muted, "No loss of %1 that is switched on depends on %2."};
}

/// Whether two statuses fill the table alike. Most differ only in their measurements.
bool sameFlow(const Status& one, const Status& other) {
    return one.cuts == other.cuts && one.flows == other.flows &&
           one.steering.frozen == other.steering.frozen &&
           one.steering.objectives == other.steering.objectives;
}

} // namespace

void FlowModel::setModel(const Outline& outline, const Status& status) {
    beginResetModel();
    m_outline = outline;
    m_status = status;
    m_rows = flowRows(outline);
    endResetModel();
}

void FlowModel::setStatus(const Status& status) {
    if (!sameFlow(status, m_status)) {
        m_status = status;
        announceChange();
    }
}

void FlowModel::announceChange() {
    for (int row = 0; row < std::ssize(m_rows); ++row) {
        const QModelIndex above = row == 0 ? QModelIndex() : indexOfRow(row, 0);
        if (const int count = rowCount(above); count > 0) {
            emit dataChanged(index(0, 0, above), index(count - 1, columnCount() - 1, above));
        }
    }
}

std::string FlowModel::nameOf(const QModelIndex& index) const {
    return m_rows[index.internalId()].name;
}

QModelIndex FlowModel::indexOf(std::string_view name, int column) const {
    const auto found = std::ranges::find(m_rows, name, &FlowRow::name);
    return found == m_rows.end() ? QModelIndex()
                                 : indexOfRow(static_cast<int>(found - m_rows.begin()), column);
}

QModelIndex FlowModel::indexOfRow(int row, int column) const {
    return createIndex(m_rows[row].place + (m_rows[row].parent == 0 ? 1 : 0), column,
                       static_cast<quintptr>(row));
}

QModelIndex FlowModel::index(int row, int column, const QModelIndex& parent) const {
    if (!hasIndex(row, column, parent)) {
        return {};
    }
    if (parent.isValid()) {
        return indexOfRow(m_rows[parent.internalId()].children[row], column);
    }
    return indexOfRow(row == 0 ? 0 : m_rows[0].children[row - 1], column);
}

QModelIndex FlowModel::parent(const QModelIndex& child) const {
    const int above = child.isValid() ? m_rows[child.internalId()].parent : 0;
    return above > 0 ? indexOfRow(above, 0) : QModelIndex();
}

int FlowModel::rowCount(const QModelIndex& parent) const {
    if (!parent.isValid()) {
        return m_outline.objectives.empty() ? 0 : static_cast<int>(m_rows[0].children.size()) + 1;
    }
    return parent.column() > 0 || parent.internalId() == 0
               ? 0
               : static_cast<int>(m_rows[parent.internalId()].children.size());
}

int FlowModel::columnCount(const QModelIndex& /*parent*/) const {
    return static_cast<int>(m_outline.objectives.size()) + 1;
}

QVariant FlowModel::data(const QModelIndex& index, int role) const {
    if (!index.isValid()) {
        return {};
    }
    const FlowRow& row = m_rows[index.internalId()];
    if (index.column() == 0) {
        return nameData(row, role);
    }
    const auto objective = static_cast<std::size_t>(index.column() - 1);
    return row.name.empty() ? switchData(objective, role) : cellData(row, objective, role);
}

QVariant FlowModel::nameData(const FlowRow& row, int role) const {
    const bool top = row.parent == 0;
    const bool learns = top && std::ranges::count(m_outline.submodels, row.name) > 0;
    switch (role) {
    case Qt::DisplayRole:
        return row.name.empty() ? "Objective"
                                : qt(row.name.substr(top ? 0 : parentName(row.name).size() + 1));
    case Qt::ToolTipRole:
        return plainTip(row.name.empty() ? "Switch each objective on or off in this row."
                        : row.layer < 0
                            ? qt(row.name)
                            : qt(row.name + '\n' + m_outline.layers[row.layer].summary));
    case Qt::DecorationRole:
        return learns ? blockColor(blocksOf(m_outline), row.name) : QVariant();
    case Qt::FontRole:
        return learns ? headingFont() : QVariant();
    case Qt::ForegroundRole:
        return row.name.empty() ? theme().muted : QVariant();
    default:
        return {};
    }
}

QVariant FlowModel::switchData(std::size_t objective, int role) const {
    const bool enabled = m_status.steering.objectives[objective].enabled;
    switch (role) {
    case Qt::DisplayRole:
        return enabled ? "On" : "Off";
    case Qt::CheckStateRole:
        return enabled ? Qt::Checked : Qt::Unchecked;
    case Qt::ToolTipRole:
        return plainTip(QString("Click to switch %1 %2. It keeps its optimizer state.")
                            .arg(qt(m_outline.objectives[objective].name), enabled ? "off" : "on"));
    default:
        return {};
    }
}

QVariant FlowModel::cellData(const FlowRow& row, std::size_t objective, int role) const {
    if (role != Qt::DisplayRole && role != Qt::CheckStateRole && role != Qt::ForegroundRole &&
        role != Qt::ToolTipRole) {
        return {};
    }
    const FlowCell cell = flowCell(m_outline, m_status, row, objective);
    if (role == Qt::CheckStateRole) {
        return cell.listed ? QVariant(*cell.listed) : QVariant();
    }
    const CellWords words = wordsOf(cell);
    const bool enabled = m_status.steering.objectives[objective].enabled;
    if (role == Qt::DisplayRole) {
        return words.text;
    }
    if (role == Qt::ForegroundRole) {
        return enabled ? words.color : mixed(theme().muted, theme().card, 0.4);
    }
    QString tip = words.tip.arg(qt(m_outline.objectives[objective].name), qt(row.name));
    if (cell.cut != nullptr && !cell.cutsHere) {
        tip += " It stops at " + qt(cell.cut->layer) + ".";
    }
    if (cell.listed) {
        tip += cell.listed == Qt::Checked ? "\nClick to take it out of what this objective trains."
                                          : "\nClick to let this objective train it.";
    }
    return plainTip(enabled ? tip : "Once the objective is switched on: " + tip);
}

QVariant FlowModel::headerData(int section, Qt::Orientation orientation, int role) const {
    if (orientation != Qt::Horizontal || section < 0 || section >= columnCount()) {
        return {};
    }
    if (role == Qt::DisplayRole) {
        return section == 0 ? "Layer" : qt(m_outline.objectives[section - 1].name);
    }
    if (role != Qt::ToolTipRole || section == 0) {
        return {};
    }
    const auto& objective = m_outline.objectives[section - 1];
    Names losses;
    for (const int loss : objective.losses) {
        losses.push_back(m_outline.losses[loss].name);
    }
    return plainTip(qt(fmt::format("The objective {} minimises {} with {}.", objective.name,
                                   listNames(losses), objective.optimizer)));
}

Qt::ItemFlags FlowModel::flags(const QModelIndex& index) const {
    const bool checkable = data(index, Qt::CheckStateRole).isValid();
    return QAbstractItemModel::flags(index) |
           (checkable ? Qt::ItemIsUserCheckable : Qt::NoItemFlags);
}

// The tick shows at once, so that a second click builds on the first even if the trainer, deep in
// a long step, has not answered yet.
bool FlowModel::setData(const QModelIndex& index, const QVariant& value, int role) {
    if (role != Qt::CheckStateRole || !flags(index).testFlag(Qt::ItemIsUserCheckable)) {
        return false;
    }
    const bool on = value.toInt() != Qt::Unchecked;
    const FlowRow& row = m_rows[index.internalId()];
    const std::string name = m_outline.objectives[index.column() - 1].name;
    Steering::Objective& objective = m_status.steering.objectives[index.column() - 1];
    for (const int layer : row.layers) {
        for (const auto& slot : m_outline.layers[layer].bindings) {
            objective.listed[slot.variable] = on;
        }
    }
    const bool all = std::ranges::count(objective.listed, false) == 0;
    Command wanted = Command("trains", all ? Names{"*"} : m_outline.names.namesOf(objective.listed),
                             {{"objective", name}});
    if (row.name.empty()) {
        objective.enabled = on;
        wanted = Command(on ? "enable" : "disable", m_outline.switchOf(index.column() - 1));
    }
    announceChange();
    emit commandRequested(wanted);
    return true;
}

} // namespace thaw
