#include "ui/panels/layer_view.h"

#include "core/base/braces.h"
#include "ui/document/controller.h"
#include "ui/kit/text.h"
#include "ui/kit/theme.h"
#include "ui/models/roles.h"
#include "ui/models/short_names.h"

#include <QApplication>
#include <QHeaderView>
#include <QMenu>
#include <QScrollBar>

namespace thaw {
namespace {

const QList<double> kLayerColumnDigits{0, 5.2, 13, 15, 11.4, 7.8, 5.4, 4.2};
constexpr double kLeastNameDigits = 16.5;
constexpr int kNameExtras = 32; // Pixels for a dot and the margins.
constexpr std::chrono::milliseconds kRegroupingDelay{700};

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
    setIndentation(14);
    m_regrouping.setSingleShot(true);
    m_regrouping.setInterval(kRegroupingDelay);
    connect(&m_regrouping, &QTimer::timeout, this, &LayerView::regroup);
    connect(&controller, &Controller::runChanged, this, &LayerView::startOver);
    connect(&controller, &Controller::statusChanged, this, [this] {
        if (m_groupedBy != m_controller.status().steering.frozen && !m_regrouping.isActive()) {
            m_regrouping.start();
        }
    });
    auto* unfolded = new QTimer(this);
    unfolded->setSingleShot(true);
    connect(unfolded, &QTimer::timeout, this, &LayerView::fitColumns);
    for (const auto change : {&LayerView::expanded, &LayerView::collapsed}) {
        connect(this, change, unfolded, qOverload<>(&QTimer::start));
    }
    startOver();
}

void LayerView::startOver() {
    // It opens level by level, as long as a small screen still shows every block.
    constexpr qsizetype kMostRows = 12;
    m_filter.clear();
    m_groupedBy = m_controller.status().steering.frozen;
    const auto childrenOf = [this](const QModelIndex& parent) {
        QModelIndexList children;
        for (int row = 0; row < m_layers->rowCount(parent); ++row) {
            children << m_layers->index(row, 0, parent);
        }
        children.removeIf([this](const QModelIndex& one) { return !m_layers->node(one).matters; });
        return children;
    };
    QModelIndexList level = childrenOf({});
    const bool deep = mainParts(m_controller.outline()).size() > kMostColoredBlocks;
    for (qsizetype rows = level.size(); !level.isEmpty();) {
        QModelIndexList below;
        level.removeIf([&](const QModelIndex& index) {
            const TreeRow& row = m_layers->node(index);
            return row.kind != LayerNode::Kind::Group || row.isRun ||
                   (deep && (row.isBlock || childrenOf(index).size() > kMostRows));
        });
        for (const QModelIndex& index : std::as_const(level)) {
            below << childrenOf(index);
        }
        if (rows > 1 && rows + below.size() > kMostRows) {
            break;
        }
        for (const QModelIndex& index : std::as_const(level)) {
            expand(index);
        }
        rows += below.size();
        level = below;
    }
    hideRows();
}

void LayerView::regroup() {
    if (underMouse() || (m_keyed && hasFocus()) || !m_filter.isEmpty() ||
        QApplication::activePopupWidget() != nullptr) {
        m_regrouping.start();
        return;
    }
    m_groupedBy = m_controller.status().steering.frozen;
    const std::set<std::string> open = openRows();
    const QPersistentModelIndex first = m_layers->index(0, 0);
    const std::string current = m_layers->node(currentIndex()).name;
    const int scrolled = verticalScrollBar()->value();
    m_layers->regroup(open);
    if (first.isValid()) {
        return;
    }
    const QSignalBlocker quiet(this); // Or the panel would fit its height to the new rows.
    for (const std::string& name : open) {
        expand(m_layers->find(qt(name)));
    }
    QModelIndex row = m_layers->find(qt(expandBraces(current).front()));
    while (row.parent().isValid() && !isExpanded(row.parent())) {
        row = row.parent();
    }
    selectionModel()->setCurrentIndex(row, QItemSelectionModel::NoUpdate);
    hideRows();
    executeDelayedItemsLayout();
    verticalScrollBar()->setValue(scrolled);
}

void LayerView::keyPressEvent(QKeyEvent* event) {
    m_keyed = true;
    RowView::keyPressEvent(event);
}

bool LayerView::viewportEvent(QEvent* event) {
    m_keyed = m_keyed && event->type() != QEvent::Leave;
    return RowView::viewportEvent(event);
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

QModelIndexList LayerView::shownRows(qsizetype most) const {
    int first = 0;
    while (first < m_layers->rowCount() && isRowHidden(first, {})) {
        ++first;
    }
    QModelIndexList rows;
    for (QModelIndex row = m_layers->index(first, 0); row.isValid() && rows.size() < most;
         row = indexBelow(row)) {
        rows << row;
    }
    return rows;
}

std::set<std::string> LayerView::openRows() const {
    std::set<std::string> open;
    for (const QModelIndex& row : shownRows(std::numeric_limits<qsizetype>::max())) {
        if (isExpanded(row)) {
            open.insert(m_layers->node(row).name);
        }
    }
    return open;
}

int LayerView::heightOfRows() const {
    constexpr int kMostRows = 100;
    int height = header()->sizeHint().height();
    for (const QModelIndex& row : shownRows(kMostRows)) {
        height += indexRowSizeHint(row);
    }
    return height;
}

void LayerView::setFilter(const QString& text) {
    // What a filter has opened closes again with it.
    m_openUnfiltered = m_filter.isEmpty() ? openRows() : m_openUnfiltered;
    m_filter = text.trimmed();
    collapseAll();
    scheduleDelayedItemsLayout();
    for (const std::string& name : m_openUnfiltered) {
        expand(m_layers->find(qt(name)));
    }
    hideRows();
}

void LayerView::setWeightlessShown(bool shown) {
    m_weightlessShown = shown;
    hideRows();
}

void LayerView::hideRows() {
    m_matches.clear();
    m_anyShown = hideBelow({}, m_filter.isEmpty());
    fitColumns();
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
        const TreeRow& node = m_layers->node(index);
        // A run of blocks and their count are no names to be found.
        const bool matches =
            parentMatches ||
            (!node.isRun &&
             (qt(node.innermost).contains(m_filter, Qt::CaseInsensitive) ||
              selects(m_filter.toStdString(), node.innermost) ||
              (node.blocks == 0 &&
               index.data(DetailRole).toString().contains(m_filter, Qt::CaseInsensitive))));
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

Names LayerView::chosenNames() const {
    Names names;
    for (const LayerNode* node : m_layers->nodesOf(chosenRows())) {
        names.push_back(node->name);
    }
    return expandBraces(names);
}

void LayerView::setChecked(const QModelIndexList& rows, bool checked) {
    m_layers->setFrozen(rows, checked);
}

void LayerView::resizeEvent(QResizeEvent* event) {
    RowView::resizeEvent(event);
    fitColumns();
}

void LayerView::fitColumns() {
    constexpr int kMostRows = 2000;
    int names = widthOfDigits(kLeastNameDigits);
    const QFontMetrics metrics(headingFont());
    for (const QModelIndex& row : shownRows(kMostRows)) {
        int width = metrics.horizontalAdvance(row.data().toString()) + kNameExtras;
        if (m_layers->node(row).blocks > 0) {
            width += metrics.horizontalAdvance(row.data(DetailRole).toString());
        }
        for (QModelIndex level = row; level.isValid(); level = level.parent()) {
            width += indentation();
        }
        names = std::max(names, width);
    }
    int room = width() - names;
    const bool wired = m_controller.run().abilities.wired;
    for (const int column :
         {LayerModel::Frozen, LayerModel::State, LayerModel::Parameters, LayerModel::Gradient,
          LayerModel::Moved, LayerModel::Time, LayerModel::Output}) {
        const bool filled = wired || (column != LayerModel::Time && column != LayerModel::Output);
        const bool wanted = m_chosenColumns.value(column, filled);
        room -= wanted ? widthOfDigits(kLayerColumnDigits[column]) : 0;
        const bool fits = room >= 0 || column == LayerModel::Frozen;
        setColumnHidden(column, !m_chosenColumns.value(column, filled && fits));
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
