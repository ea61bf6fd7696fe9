#include "ui/models/layer_model.h"

#include "core/base/text.h"
#include "ui/document/controller.h"
#include "ui/kit/text.h"
#include "ui/kit/theme.h"
#include "ui/models/headings.h"
#include "ui/models/roles.h"

#include <array>

namespace thaw {
namespace {

constexpr std::array<Heading, LayerModel::SectionCount> kLayerHeadings{{
    {"Layer", "Submodels, their layers, and the variables of each"},
    {"Frozen", "A ticked part keeps its weights from the next step on (Space)", Qt::AlignHCenter},
    {"State", "What the next step does with it"},
    {"Shape", "Of a layer's output, batch first, or of a variable"},
    {"Params", "How many numbers it can learn", Qt::AlignRight},
    {"Gradient",
     "The norm of its latest gradient. In brackets: probed while held, so many steps ago, and not "
     "applied",
     Qt::AlignRight},
    {"Moved", "How far its weights have just moved, relative to their size", Qt::AlignRight},
    {"Time", "Its share of the time of a step", Qt::AlignRight},
}};

QString movementText(double moved) {
    return numberText(moved, moved < 0.01 ? 1 : 2);
}

QString gradientText(const RowState& state) {
    constexpr std::int64_t kOldProbe = 10; // In steps.
    if (!state.gradient) {
        return {};
    }
    const QString norm = numberText(*state.gradient, *state.gradient < 1 ? 2 : 3);
    const QString age =
        state.probeAge < kOldProbe ? "" : qt(", " + shortCount(state.probeAge) + " ago");
    return state.probed ? '(' + norm + age + ')' : norm;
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
    beginResetModel();
    m_outline = m_controller.outline();
    m_nodes = layerTree(m_outline);
    m_states.clear();
    const StateTeller teller = stateTeller();
    for (const LayerNode& node : m_nodes) {
        m_states.push_back(teller.stateOf(node));
    }
    endResetModel();
}

void LayerModel::refresh() {
    const StateTeller teller = stateTeller();
    for (const LayerNode& parent : m_nodes) {
        bool changed = false;
        for (const std::size_t child : parent.children) {
            RowState state = teller.stateOf(m_nodes[child]);
            changed = changed || state != m_states[child];
            m_states[child] = std::move(state);
        }
        if (changed) {
            emit dataChanged(indexOf(parent.children.front(), Frozen),
                             indexOf(parent.children.back(), Time));
        }
    }
}

StateTeller LayerModel::stateTeller() const {
    return {m_outline, m_controller.status()};
}

const LayerNode& LayerModel::node(const QModelIndex& index) const {
    return m_nodes[index.isValid() ? index.internalId() : 0];
}

QModelIndex LayerModel::find(const QString& name, int column) const {
    const auto found = std::ranges::find(m_nodes, name.toStdString(), &LayerNode::name);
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
    const LayerNode& item = node(index);
    const Qt::CheckState frozen = m_states[index.internalId()].frozen;
    const bool named = index.column() == Name;
    switch (role) {
    case Qt::DisplayRole:
        return text(index);
    case Qt::CheckStateRole:
        return index.column() == Frozen && !item.variables.empty() ? QVariant(frozen) : QVariant();
    case Qt::FontRole:
        return named && item.submodel ? headingFont() : QVariant();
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
        return frozen == Qt::Checked;
    default:
        return {};
    }
}

QString LayerModel::text(const QModelIndex& index) const {
    const LayerNode& item = node(index);
    const RowState& state = m_states[index.internalId()];
    switch (index.column()) {
    case Name:
        return qt(item.label());
    case State:
        return state.text;
    case Output:
        return shape(item);
    case Parameters:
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

QString LayerModel::detail(const LayerNode& node) const {
    if (node.kind == LayerNode::Kind::Variable) {
        const std::string& owner = m_outline.variables[node.variables.front()].name;
        return owner == node.name ? shape(node) : tr("tied to %1").arg(qt(owner));
    }
    return node.kind == LayerNode::Kind::Layer ? qt(m_outline.layers[node.layers.front()].summary)
                                               : QString();
}

QString LayerModel::shape(const LayerNode& node) const {
    if (node.kind == LayerNode::Kind::Variable) {
        return qt(shapeText(m_outline.variables[node.variables.front()].shape));
    }
    // A script does not tell the shapes of its outputs.
    return node.layers.empty() || !m_outline.framework.empty()
               ? QString()
               : qt(shapeText(m_outline.layers[node.layers.back()].shape));
}

QString LayerModel::description(const QModelIndex& index) const {
    const LayerNode& item = node(index);
    QStringList facts{item.kind == LayerNode::Kind::Group
                          ? countText(std::ssize(item.layers), "layer")
                          : detail(item)};
    if (item.kind != LayerNode::Kind::Variable && !shape(item).isEmpty()) {
        facts << tr("output %1").arg(shape(item));
    }
    if (item.parameters > 0) {
        facts << countText(item.parameters, "parameter");
    }
    return qt(item.name) + ": " + facts.join(", ");
}

QString LayerModel::tip(const QModelIndex& index) const {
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
    const Names names{node(index).name};
    m_controller.send(value.toInt() == Qt::Unchecked ? Command("unfreeze", names)
                                                     : Command("freeze", names));
    return true;
}

Qt::ItemFlags LayerModel::flags(const QModelIndex& index) const {
    const bool box =
        index.column() == Frozen && !node(index).variables.empty() && m_controller.canSteer();
    return QAbstractItemModel::flags(index) | (box ? Qt::ItemIsUserCheckable : Qt::NoItemFlags);
}

QVariant LayerModel::headerData(int section, Qt::Orientation orientation, int role) const {
    return headingData(kLayerHeadings, section, orientation, role);
}

} // namespace thaw
