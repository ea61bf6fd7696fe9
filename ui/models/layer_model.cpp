#include "ui/models/layer_model.h"

#include "core/base/text.h"
#include "ui/document/controller.h"
#include "ui/kit/text.h"
#include "ui/kit/theme.h"
#include "ui/models/headings.h"
#include "ui/models/roles.h"

#include <array>
#include <cmath>

namespace thaw {
namespace {

constexpr std::array<Heading, LayerModel::SectionCount> kLayerHeadings{{
    {"Layer", "Submodels, their layers, and the variables of each"},
    {"Frozen", "A ticked part keeps its weights from the next step on (Space)", Qt::AlignHCenter},
    {"State", "What the next step does with it"},
    {"Shape", "Of a layer's output, batch first, or of a variable"},
    {"Trains / has", "The parameters that the next step updates, and all that it has",
     Qt::AlignRight},
    {"Gradient", "The norm of its latest gradient. In brackets: probed while held, and not applied",
     Qt::AlignRight},
    {"Moved", "How far its weights have just moved, relative to their size", Qt::AlignRight},
    {"Time", "Its share of the time of a step", Qt::AlignRight},
}};

QString movementText(double moved) {
    return std::isfinite(moved) ? numberText(moved, moved < 0.01 ? 1 : 2) : QStringLiteral("–");
}

QString gradientText(const RowState& state) {
    if (!state.gradient) {
        return {};
    }
    const QString norm = numberText(*state.gradient, *state.gradient < 1 ? 2 : 3);
    return state.probed ? '(' + norm + ')' : norm;
}

QString shareText(double share) {
    if (share <= 0) {
        return {};
    }
    return share < 0.005 ? "<1%" : QString::number(qRound(100 * share)) + '%';
}

} // namespace

LayerModel::LayerModel(Controller& controller, QObject* parent)
    : QAbstractItemModel(parent), m_controller(controller) {
    connect(&controller, &Controller::runChanged, this, &LayerModel::rebuild);
    connect(&controller, &Controller::statusChanged, this, &LayerModel::refresh);
    rebuild();
}

void LayerModel::rebuild() {
    m_outline = m_controller.outline();
    m_boxes = FreezeBoxes(m_outline);
    m_tree = layerTree(m_outline);
    setRows(treeRows(m_tree, m_controller.status().steering.frozen, {}));
}

void LayerModel::regroup(const std::set<std::string>& apart) {
    std::vector<TreeRow> rows = treeRows(m_tree, m_controller.status().steering.frozen, apart);
    if (!std::ranges::equal(rows, m_nodes, {}, &TreeRow::name, &TreeRow::name)) {
        setRows(std::move(rows));
    }
}

void LayerModel::setRows(std::vector<TreeRow> rows) {
    beginResetModel();
    m_nodes = std::move(rows);
    m_states = presentStates();
    endResetModel();
}

std::vector<RowState> LayerModel::presentStates() const {
    const StateTeller teller = stateTeller();
    std::vector<RowState> states;
    for (const TreeRow& row : m_nodes) {
        states.push_back(teller.stateOf(row));
        states.back().box = m_boxes.stateOf(row, m_controller.status().steering.frozen);
    }
    // Rows lie before those below them, so the counts of runs are ready when they are needed.
    std::vector<std::size_t> training(m_nodes.size());
    for (std::size_t index = m_nodes.size(); index-- > 1;) {
        const TreeRow& row = m_nodes[index];
        RowState& state = states[index];
        training[row.parent] += row.isRun ? training[index] : (state.training > 0 ? 1 : 0);
        if (training[index] > 0 && training[index] < row.blocks) {
            state.text = tr("%1 of %2 train").arg(training[index]).arg(row.blocks);
        }
    }
    return states;
}

void LayerModel::refresh() {
    m_boxes.notice(m_controller.status().steering.frozen);
    const std::vector<RowState> before = std::exchange(m_states, presentStates());
    for (const TreeRow& parent : m_nodes) {
        if (std::ranges::any_of(parent.children,
                                [&](auto child) { return before[child] != m_states[child]; })) {
            emit dataChanged(indexOf(parent.children.front(), Frozen),
                             indexOf(parent.children.back(), Time));
        }
    }
}

void LayerModel::setAdaptersOnly(bool only) {
    m_boxes.setAdaptersOnly(only);
    refresh();
}

FreezeBoxes::Nodes LayerModel::nodesOf(const QModelIndexList& rows) const {
    FreezeBoxes::Nodes nodes;
    for (const QModelIndex& row : rows) {
        bool below = false;
        for (QModelIndex above = row.parent(); above.isValid(); above = above.parent()) {
            below = below || rows.contains(above);
        }
        if (!below && !node(row).variables.empty()) {
            nodes.push_back(&node(row));
        }
    }
    return nodes;
}

void LayerModel::setFrozen(const QModelIndexList& rows, bool frozen, bool wholly) {
    const VariableSet& flags = m_controller.status().steering.frozen;
    m_controller.send(frozen ? m_boxes.tick(nodesOf(rows), flags)
                             : m_boxes.untick(nodesOf(rows), flags, wholly));
    if (!frozen && std::ranges::any_of(rows, [this](const QModelIndex& row) {
            return m_states[row.internalId()].box == Qt::PartiallyChecked;
        })) {
        emit m_controller.notice(
            tr("Back to the mixture that it had. Ctrl+Shift+U unfreezes all of it"));
    }
}

StateTeller LayerModel::stateTeller() const {
    return {m_outline, m_controller.status()};
}

const TreeRow& LayerModel::node(const QModelIndex& index) const {
    return m_nodes[index.isValid() ? index.internalId() : 0];
}

QModelIndex LayerModel::find(const QString& name, int column) const {
    const std::string wanted = name.toStdString();
    const auto found = std::ranges::find_if(m_nodes, [&](const TreeRow& row) {
        return wanted.starts_with(row.name) && (row.innermost + '.').starts_with(wanted + '.');
    });
    return found == m_nodes.end()
               ? QModelIndex()
               : indexOf(static_cast<std::size_t>(found - m_nodes.begin()), column);
}

QModelIndex LayerModel::indexOf(std::size_t number, int column) const {
    return number == 0 ? QModelIndex() : createIndex(m_nodes[number].row, column, number);
}

QModelIndex LayerModel::index(int row, int column, const QModelIndex& parent) const {
    return hasIndex(row, column, parent)
               ? indexOf(node(parent).children[static_cast<std::size_t>(row)], column)
               : QModelIndex();
}

QModelIndex LayerModel::parent(const QModelIndex& child) const {
    return indexOf(node(child).parent, Name);
}

int LayerModel::rowCount(const QModelIndex& parent) const {
    return parent.column() > 0 ? 0 : static_cast<int>(node(parent).children.size());
}

int LayerModel::columnCount(const QModelIndex& /*parent*/) const {
    return SectionCount;
}

QVariant LayerModel::data(const QModelIndex& index, int role) const {
    if (!index.isValid()) {
        return {};
    }
    const TreeRow& item = node(index);
    const RowState& state = m_states[index.internalId()];
    const bool named = index.column() == Name;
    switch (role) {
    case Qt::DisplayRole:
        return text(index);
    case Qt::CheckStateRole:
        return index.column() == Frozen && !item.variables.empty() ? QVariant(state.box)
                                                                   : QVariant();
    case Qt::FontRole:
        return named && (item.submodel || item.color) ? headingFont() : QVariant();
    case Qt::ForegroundRole:
        return color(index);
    case Qt::TextAlignmentRole:
        return headerData(index.column(), Qt::Horizontal, role);
    case Qt::ToolTipRole:
        return plainTip(tip(index));
    case NameRole:
        return qt(item.name);
    case DetailRole:
        return named ? detail(item) : QVariant();
    case DotRole:
        return named && item.color ? theme().submodel(*item.color) : QVariant();
    case TintedRole:
        return state.frozen;
    default:
        return {};
    }
}

QString LayerModel::text(const QModelIndex& index) const {
    const TreeRow& item = node(index);
    const RowState& state = m_states[index.internalId()];
    switch (index.column()) {
    case Name:
        return qt(item.caption);
    case State:
        return state.text;
    case Output:
        return shape(item);
    case Parameters:
        if (state.training < item.parameters) {
            return qt(shortCount(state.training) + " / " + shortCount(item.parameters));
        }
        return item.parameters > 0 ? qt(shortCount(item.parameters)) : QString();
    case Gradient:
        return gradientText(state);
    case Moved:
        return item.variables.empty() || !m_controller.status().movementMeasured
                   ? QString()
                   : movementText(state.moved);
    case Time:
        return shareText(state.timeShare);
    default:
        return {};
    }
}

QVariant LayerModel::color(const QModelIndex& index) const {
    const RowState& state = m_states[index.internalId()];
    const int column = index.column();
    if (column == State) {
        return state.color();
    }
    const bool quiet = column == Output || column == Time || (column == Gradient && state.probed) ||
                       (column == Moved && state.moved == 0);
    return quiet ? theme().muted : QVariant();
}

QString LayerModel::detail(const TreeRow& node) const {
    if (node.kind == LayerNode::Kind::Variable) {
        const std::string& owner = m_outline.variables[node.variables.front()].name;
        return owner == node.name ? shape(node) : tr("tied to %1").arg(qt(owner));
    }
    if (node.blocks > 0) {
        return countText(static_cast<std::int64_t>(node.blocks), "block");
    }
    for (const std::size_t child : node.children) {
        const std::vector<std::size_t>& variables = m_nodes[child].variables;
        const auto isAdapter = [this](std::size_t one) { return m_outline.variables[one].adapter; };
        if (node.kind == LayerNode::Kind::Group && !variables.empty() &&
            std::ranges::all_of(variables, isAdapter)) {
            const Shape& shape = m_outline.variables[variables.front()].shape;
            return shape.size() == 2 ? tr("adapter, rank %1").arg(std::ranges::min(shape))
                                     : tr("adapter");
        }
    }
    return node.kind == LayerNode::Kind::Layer ? qt(m_outline.layers[node.layers.front()].summary)
                                               : QString();
}

QString LayerModel::shape(const LayerNode& node) const {
    if (node.kind == LayerNode::Kind::Variable) {
        return qt(shapeText(m_outline.variables[node.variables.front()].shape));
    }
    return node.layers.empty() || m_outline.layers[node.layers.back()].shape.empty()
               ? QString()
               : qt(shapeText(m_outline.layers[node.layers.back()].shape));
}

QString LayerModel::description(const QModelIndex& index) const {
    const TreeRow& item = node(index);
    QStringList facts{item.kind == LayerNode::Kind::Group && item.blocks == 0
                          ? countText(std::ssize(item.layers), "layer")
                          : detail(item)};
    if (item.kind != LayerNode::Kind::Variable && !shape(item).isEmpty()) {
        facts << tr("output %1").arg(shape(item));
    }
    if (item.parameters > 0) {
        facts << countText(item.parameters, "parameter");
    }
    return qt(item.innermost) + ": " + facts.join(", ");
}

QString LayerModel::tip(const QModelIndex& index) const {
    const RowState& state = m_states[index.internalId()];
    if (index.column() == Gradient && state.gradient && state.probed) {
        return tr("Probed %1 ago, and not applied").arg(countText(state.probeAge, "step"));
    }
    if (index.column() == Gradient && !state.gradient && state.frozen &&
        !m_controller.whyNoTrial().isEmpty()) {
        return m_controller.whyNoTrial();
    }
    switch (index.column()) {
    case State:
        return stateTeller().reasonFor(node(index));
    case Name:
    case Output:
    case Parameters:
        return description(index);
    default:
        return kLayerHeadings[static_cast<std::size_t>(index.column())].tip;
    }
}

bool LayerModel::setData(const QModelIndex& index, const QVariant& value, int role) {
    if (role != Qt::CheckStateRole || !flags(index).testFlag(Qt::ItemIsUserCheckable)) {
        return false;
    }
    setFrozen({index.siblingAtColumn(Name)}, value.toInt() != Qt::Unchecked);
    return true;
}

Qt::ItemFlags LayerModel::flags(const QModelIndex& index) const {
    const bool box = index.column() == Frozen && m_controller.canSteer() &&
                     !m_boxes.switched(node(index)).empty();
    return QAbstractItemModel::flags(index) | (box ? Qt::ItemIsUserCheckable : Qt::NoItemFlags);
}

QVariant LayerModel::headerData(int section, Qt::Orientation orientation, int role) const {
    return headingData(kLayerHeadings, section, orientation, role);
}

} // namespace thaw
