#include "ui/panels/name_picker.h"

#include "ui/kit/actions.h"
#include "ui/kit/text.h"

#include <QBoxLayout>
#include <QGridLayout>
#include <QLineEdit>
#include <QListWidget>
#include <QPushButton>

namespace thaw {

std::vector<Names> oneEach(const Names& names) {
    std::vector<Names> rows;
    for (const std::string& name : names) {
        rows.push_back({name});
    }
    return rows;
}

NamePicker::NamePicker(QWidget* parent)
    : QWidget(parent), m_filter(new QLineEdit(this)), m_list(new QListWidget(this)),
      m_buttons(new QWidget(this)),
      m_up(makeAction(this, tr("Up"), tr("Move this row up"), {}, [this] { moveCurrent(-1); })),
      m_down(
          makeAction(this, tr("Down"), tr("Move this row down"), {}, [this] { moveCurrent(1); })),
      m_join(makeAction(this, tr("Join"), tr("Make the selected rows one, or take one apart"), {},
                        [this] { joinOrSplit(); })),
      m_joinButton(buttonFor(m_join, tr("Join"))) {
    m_filter->setObjectName("nameFilter");
    m_filter->setPlaceholderText(tr("Filter names"));
    m_filter->setToolTip(tr("List only the names that have this text. Ticks stay as they are."));
    m_filter->setClearButtonEnabled(true);
    m_list->setAccessibleName(tr("Names"));
    m_list->setObjectName("names");
    m_list->setSelectionMode(QAbstractItemView::ExtendedSelection);
    m_list->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    m_list->setTextElideMode(Qt::ElideMiddle);
    m_list->setMinimumHeight(8 * fontMetrics().height());
    setFocusProxy(m_list);

    auto* column = new QVBoxLayout(m_buttons);
    column->setContentsMargins({});
    column->addWidget(buttonFor(m_up, tr("Up")));
    column->addWidget(buttonFor(m_down, tr("Down")));
    column->addWidget(m_joinButton);
    column->addStretch();
    auto* layout = new QGridLayout(this);
    layout->setContentsMargins({});
    layout->addWidget(m_filter, 0, 0);
    layout->addWidget(m_list, 1, 0);
    layout->addWidget(m_buttons, 0, 1, 2, 1);
    layout->setColumnStretch(0, 1);

    connect(m_filter, &QLineEdit::textChanged, this, &NamePicker::applyFilter);
    connect(m_list, &QListWidget::itemChanged, this, &NamePicker::changed);
    connect(m_list, &QListWidget::itemSelectionChanged, this, &NamePicker::updateButtons);
}

void NamePicker::offer(const Names& offered, const std::vector<Names>& chosen, bool ordered) {
    m_list->clear();
    const auto isChosen = [&](const std::string& name) {
        return std::ranges::any_of(chosen,
                                   [&](const Names& row) { return std::ranges::count(row, name); });
    };
    const bool onTop = ordered && !m_inLine;
    for (const Names& row : chosen) {
        if (onTop || std::ranges::count(offered, row.front()) == 0) {
            insertRow(m_list->count(), row, true);
        }
    }
    for (const std::string& name : offered) {
        if (!onTop || !isChosen(name)) {
            insertRow(m_list->count(), {name}, isChosen(name));
        }
    }
    constexpr int kMostWithoutFilter = 16;
    m_filter->clear();
    m_filter->setVisible(m_list->count() > kMostWithoutFilter);
    m_buttons->setVisible(ordered);
    updateButtons();
    emit changed();
}

void NamePicker::applyFilter() {
    m_list->clearSelection();
    for (int row = 0; row < m_list->count(); ++row) {
        m_list->setRowHidden(
            row, !m_list->item(row)->text().contains(m_filter->text(), Qt::CaseInsensitive));
    }
}

void NamePicker::insertRow(int row, const Names& names, bool ticked) {
    const QString text = names == Names{"*"} ? tr("Everything") : qtList(names).join(" + ");
    auto* item = new QListWidgetItem(qt(m_short.in(text.toStdString())));
    item->setData(Qt::UserRole, qtList(names));
    item->setToolTip(plainTip(text));
    item->setCheckState(ticked ? Qt::Checked : Qt::Unchecked);
    m_list->insertItem(row, item);
}

Names NamePicker::namesAt(int row) const {
    Names names;
    for (const QString& name : m_list->item(row)->data(Qt::UserRole).toStringList()) {
        names.push_back(name.toStdString());
    }
    return names;
}

std::vector<Names> NamePicker::chosen() const {
    std::vector<Names> rows;
    for (int row = 0; row < m_list->count(); ++row) {
        if (m_list->item(row)->checkState() == Qt::Checked) {
            rows.push_back(namesAt(row));
        }
    }
    return rows;
}

Names NamePicker::chosenNames() const {
    Names names;
    for (const Names& row : chosen()) {
        names.insert(names.end(), row.begin(), row.end());
    }
    return names;
}

void NamePicker::moveCurrent(int by) {
    const int row = m_list->currentRow();
    m_list->insertItem(row + by, m_list->takeItem(row));
    m_list->setCurrentRow(row + by, QItemSelectionModel::ClearAndSelect);
    updateButtons();
    emit changed();
}

void NamePicker::joinOrSplit() {
    std::vector<int> rows;
    for (const QListWidgetItem* item : m_list->selectedItems()) {
        rows.push_back(m_list->row(item));
    }
    std::ranges::sort(rows, std::greater());
    m_list->clearSelection();
    Names names;
    for (const int row : rows) {
        const Names more = namesAt(row);
        names.insert(names.begin(), more.begin(), more.end());
        delete m_list->takeItem(row);
    }
    int next = rows.back();
    for (const Names& row : rows.size() > 1 ? std::vector<Names>{names} : oneEach(names)) {
        insertRow(next++, row, true);
    }
    m_list->setCurrentRow(rows.back(), QItemSelectionModel::ClearAndSelect);
    updateButtons();
    emit changed();
}

void NamePicker::updateButtons() {
    const QList<QListWidgetItem*> selected = m_list->selectedItems();
    const int row = selected.size() == 1 ? m_list->row(selected.front()) : -1;
    const bool joined = row >= 0 && namesAt(row).size() > 1;
    // A move past rows that are filtered out could not be seen.
    const bool movable = row >= 0 && row == m_list->currentRow() && m_filter->text().isEmpty();
    m_up->setEnabled(movable && row > 0);
    m_down->setEnabled(movable && row + 1 < m_list->count());
    m_join->setEnabled(joined || selected.size() > 1);
    m_joinButton->setText(joined ? tr("Split") : tr("Join"));
}

} // namespace thaw
