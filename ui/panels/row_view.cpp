#include "ui/panels/row_view.h"

#include "ui/kit/flat_style.h"
#include "ui/kit/painting.h"
#include "ui/kit/theme.h"
#include "ui/models/roles.h"
#include "ui/panels/row_delegate.h"

#include <QHeaderView>
#include <QKeyEvent>
#include <QPainter>

namespace thaw {
namespace {

QList<int> rowPath(QModelIndex index) {
    QList<int> path;
    for (; index.isValid(); index = index.parent()) {
        path.prepend(index.row());
    }
    return path;
}

} // namespace

RowView::RowView(QAbstractItemModel* model, QWidget* parent) : QTreeView(parent) {
    QTreeView::setModel(model);
    setItemDelegate(new RowDelegate(this));
    setFrameShape(QFrame::NoFrame);
    setUniformRowHeights(true);
    setRootIsDecorated(false);
    setIndentation(16);
    setEditTriggers(NoEditTriggers);
    setSelectionMode(ExtendedSelection);
    setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    header()->setStretchLastSection(false);
    header()->setSectionsMovable(false);
    header()->setProperty(FlatStyle::kIndented, true);
    setMinimumHeight(3 * fontMetrics().height() + 20);
    // Rows are filled in drawRow, as a whole.
    QPalette clear;
    clear.setColor(QPalette::Highlight, Qt::transparent);
    setPalette(clear);
}

int RowView::widthOfDigits(double digits) const {
    return qRound(digits * fontMetrics().horizontalAdvance("0000000000") / 10) +
           2 * RowDelegate::kMargin;
}

void RowView::setColumnDigits(const QList<double>& digits) {
    header()->setMinimumSectionSize(widthOfDigits(2));
    for (int column = 0; column < digits.size(); ++column) {
        const bool fills = digits[column] == 0;
        header()->setSectionResizeMode(column, fills ? QHeaderView::Stretch : QHeaderView::Fixed);
        header()->resizeSection(column, widthOfDigits(digits[column]));
    }
}

QModelIndexList RowView::chosenRows() const {
    QModelIndexList rows = selectedIndexes();
    rows.removeIf([](const QModelIndex& index) { return index.column() != 0; });
    std::ranges::sort(rows, [](auto& one, auto& other) { return rowPath(one) < rowPath(other); });
    if (rows.isEmpty() && currentIndex().isValid()) {
        rows << currentIndex().siblingAtColumn(0);
    }
    return rows;
}

bool RowView::hasBox(const QModelIndex& row) const {
    return row.siblingAtColumn(m_checkColumn).flags().testFlag(Qt::ItemIsUserCheckable);
}

void RowView::toggleChosen() {
    const QModelIndexList rows = chosenRows();
    toggle(rows, currentIndex().siblingAtColumn(0));
}

void RowView::toggle(const QModelIndexList& rows, const QModelIndex& leader) {
    QModelIndexList boxes = rows;
    boxes.removeIf([this](const QModelIndex& row) { return !hasBox(row); });
    if (!boxes.isEmpty()) {
        const QModelIndex box =
            (boxes.contains(leader) ? leader : boxes.front()).siblingAtColumn(m_checkColumn);
        setChecked(boxes, box.data(Qt::CheckStateRole).toInt() != Qt::Checked);
    }
}

void RowView::setChecked(const QModelIndexList& rows, bool checked) {
    for (const QModelIndex& row : rows) {
        model()->setData(row.siblingAtColumn(m_checkColumn), checked ? Qt::Checked : Qt::Unchecked,
                         Qt::CheckStateRole);
    }
}

void RowView::drawRow(QPainter* painter, const QStyleOptionViewItem& option,
                      const QModelIndex& index) const {
    const Theme& colors = theme();
    const QRect row(0, option.rect.top(), viewport()->width(), option.rect.height());
    const QColor ground = index.data(TintedRole).toBool() ? colors.frozenRow : colors.card;
    const bool selected = selectionModel()->isSelected(index);
    painter->fillRect(row, selected ? mixed(ground, colors.muted, 0.16) : ground);
    QTreeView::drawRow(painter, option, index);
    if (hasFocus() && currentIndex().siblingAtColumn(0) == index.siblingAtColumn(0)) {
        paintBox(*painter, row, Qt::transparent, mixed(colors.link, ground, 0.45), 4);
    }
}

void RowView::dataChanged(const QModelIndex& first, const QModelIndex& last,
                          const QList<int>& roles) {
    // Rows have one height, and QTreeView would measure them all again.
    QAbstractItemView::dataChanged(first, last, roles); // NOLINT(bugprone-parent-virtual-call)
    viewport()->update();
}

void RowView::keyPressEvent(QKeyEvent* event) {
    if (event->key() == Qt::Key_Space && event->modifiers() == Qt::NoModifier &&
        m_checkColumn >= 0) {
        toggleChosen();
    } else {
        QTreeView::keyPressEvent(event);
    }
}

bool RowView::clickBox(const QMouseEvent& event) {
    const QModelIndex index = indexAt(event.pos());
    m_pressedBox =
        event.button() == Qt::LeftButton && index.column() == m_checkColumn && hasBox(index);
    if (m_pressedBox) {
        const QModelIndex row = index.siblingAtColumn(0);
        selectionModel()->setCurrentIndex(row, QItemSelectionModel::NoUpdate);
        toggle(selectionModel()->isSelected(row) ? chosenRows() : QModelIndexList{row}, row);
    }
    return m_pressedBox;
}

void RowView::mousePressEvent(QMouseEvent* event) {
    if (!clickBox(*event)) {
        QTreeView::mousePressEvent(event);
    }
}

void RowView::mouseDoubleClickEvent(QMouseEvent* event) {
    if (!clickBox(*event)) {
        QTreeView::mouseDoubleClickEvent(event);
    }
}

void RowView::mouseMoveEvent(QMouseEvent* event) {
    if (!m_pressedBox) {
        QTreeView::mouseMoveEvent(event);
    }
}

void RowView::mouseReleaseEvent(QMouseEvent* event) {
    if (!std::exchange(m_pressedBox, false)) {
        QTreeView::mouseReleaseEvent(event);
    }
}

} // namespace thaw
