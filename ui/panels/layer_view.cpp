#include "ui/panels/layer_view.h"

#include "ui/document/controller.h"
#include "ui/kit/text.h"
#include "ui/models/roles.h"

#include <QHeaderView>
#include <QMenu>

namespace thaw {
namespace {

const QList<double> kLayerColumnDigits{0, 5.2, 13.9, 15, 5.6, 12.5, 5.4, 4.2};
constexpr double kLeastNameDigits = 16.5;

} // namespace

LayerView::LayerView(Controller& controller, QWidget* parent)
    : RowView(new LayerModel(controller, parent), parent), m_controller(controller),
      m_layers(static_cast<LayerModel*>(model())) {
    setObjectName("layers");
    setAccessibleName(tr("Model tree"));
    setRootIsDecorated(true);
    setCheckColumn(LayerModel::Frozen);
    setColumnDigits(kLayerColumnDigits);
    header()->setContextMenuPolicy(Qt::CustomContextMenu);
    connect(header(), &QWidget::customContextMenuRequested, this, &LayerView::offerColumns);
    connect(m_layers, &LayerModel::modelReset, this, &LayerView::startOver);
    startOver();
}

void LayerView::startOver() {
    // It opens level by level, as long as a small screen still shows every submodel.
    constexpr qsizetype kMostRows = 12;
    qsizetype rows = 0;
    qsizetype depth = 0;
    for (QModelIndexList level{QModelIndex()}; !level.isEmpty(); ++depth) {
        QModelIndexList groups;
        const bool wrapper = rows == depth; // No level has branched yet.
        for (const QModelIndex& parent : std::as_const(level)) {
            for (int row = 0; row < m_layers->rowCount(parent); ++row) {
                const QModelIndex index = m_layers->index(row, 0, parent);
                const LayerNode& node = m_layers->node(index);
                rows += node.matters ? 1 : 0;
                if (node.matters && node.kind == LayerNode::Kind::Group) {
                    groups << index;
                }
            }
        }
        if (!wrapper && rows > kMostRows) {
            break;
        }
        for (const QModelIndex& parent : std::as_const(level)) {
            expand(parent);
        }
        level = groups;
    }
    hideRows();
    fitColumns();
}

void LayerView::expandGroups(const QModelIndex& parent) {
    for (int row = 0; row < m_layers->rowCount(parent); ++row) {
        const QModelIndex index = m_layers->index(row, 0, parent);
        if (m_layers->node(index).kind == LayerNode::Kind::Group) {
            scheduleDelayedItemsLayout();
            expand(index);
            expandGroups(index);
        }
    }
}

void LayerView::reveal(const QString& name) {
    if (const QModelIndex index = m_layers->find(name); index.isValid()) {
        for (QModelIndex row = index; row.isValid(); row = row.parent()) {
            setRowHidden(row.row(), row.parent(), false);
        }
        setCurrentIndex(index);
        scrollTo(index);
    }
}

int LayerView::heightOfRows() const {
    constexpr int kMostRows = 100;
    int first = 0;
    while (first < m_layers->rowCount() && isRowHidden(first, {})) {
        ++first;
    }
    int height = header()->sizeHint().height();
    QModelIndex row = m_layers->index(first, 0);
    for (int count = 0; row.isValid() && count < kMostRows; ++count, row = indexBelow(row)) {
        height += indexRowSizeHint(row);
    }
    return height;
}

void LayerView::setFilter(const QString& text) {
    m_filter = text.trimmed();
    hideRows();
}

void LayerView::setWeightlessShown(bool shown) {
    m_weightlessShown = shown;
    hideRows();
}

void LayerView::hideRows() {
    m_matches.clear();
    m_anyShown = hideBelow({}, m_filter.isEmpty());
    if (currentIndex().isValid() && !visualRect(currentIndex()).isEmpty()) {
        return;
    }
    selectionModel()->clear();
    for (int row = 0; row < m_layers->rowCount(); ++row) {
        if (!isRowHidden(row, {})) {
            selectionModel()->setCurrentIndex(m_layers->index(row, 0),
                                              QItemSelectionModel::NoUpdate);
            return;
        }
    }
}

bool LayerView::hideBelow(const QModelIndex& parent, bool parentMatches) {
    bool any = false;
    for (int row = 0; row < m_layers->rowCount(parent); ++row) {
        const QModelIndex index = m_layers->index(row, 0, parent);
        const auto holds = [&](int role) {
            return index.data(role).toString().contains(m_filter, Qt::CaseInsensitive);
        };
        const LayerNode& node = m_layers->node(index);
        const bool matches = parentMatches || holds(NameRole) || holds(DetailRole) ||
                             selects(m_filter.toStdString(), node.name);
        if (matches && !parentMatches && !node.variables.empty()) {
            m_matches.push_back(node.name);
        }
        const bool below = hideBelow(index, matches);
        const bool listed = m_weightlessShown || !m_filter.isEmpty() || node.matters;
        const bool shown = below || (matches && listed);
        setRowHidden(row, parent, !shown);
        if (below && !matches) {
            expand(index);
        }
        any = any || shown;
    }
    return any;
}

Names LayerView::namesOf(const QModelIndexList& rows) const {
    Names names;
    for (const QModelIndex& row : rows) {
        const LayerNode& node = m_layers->node(row);
        if (!node.variables.empty() && (names.empty() || !selects(names.back(), node.name))) {
            names.push_back(node.name);
        }
    }
    return names;
}

Names LayerView::chosenNames() const {
    return namesOf(chosenRows());
}

void LayerView::setChecked(const QModelIndexList& rows, bool checked) {
    const Names names = namesOf(rows);
    m_controller.send(checked ? Command("freeze", names) : Command("unfreeze", names));
}

void LayerView::resizeEvent(QResizeEvent* event) {
    RowView::resizeEvent(event);
    fitColumns();
}

void LayerView::fitColumns() {
    int room = width() - widthOfDigits(kLeastNameDigits);
    for (const int column :
         {LayerModel::Frozen, LayerModel::State, LayerModel::Gradient, LayerModel::Parameters,
          LayerModel::Moved, LayerModel::Time, LayerModel::Output}) {
        const bool wanted = m_chosenColumns.value(column, true);
        room -= wanted ? widthOfDigits(kLayerColumnDigits[column]) : 0;
        setColumnHidden(column, !m_chosenColumns.value(column, room >= 0));
    }
}

void LayerView::offerColumns(const QPoint& position) {
    auto* menu = new QMenu(this);
    menu->setAttribute(Qt::WA_DeleteOnClose);
    for (int column = LayerModel::State; column < LayerModel::SectionCount; ++column) {
        QAction* action = menu->addAction(
            m_layers->headerData(column, Qt::Horizontal, Qt::DisplayRole).toString());
        action->setCheckable(true);
        action->setChecked(!isColumnHidden(column));
        connect(action, &QAction::toggled, this, [this, column](bool shown) {
            m_chosenColumns[column] = shown;
            fitColumns();
        });
    }
    menu->popup(header()->mapToGlobal(position));
}

} // namespace thaw
